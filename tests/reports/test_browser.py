"""A real report in a real browser."""

import ast
import itertools
import shutil
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from opconform import stored
from opconform_reports.page import html
from support import kernel_file, opconform, results

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def page(browser):
    """A page that must log no error and ask for nothing but its own file."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, trouble = context.new_page(), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda r: r.url.startswith("file:") or trouble.append(r.url))
    yield page
    context.close()
    assert trouble == []


def test_filter_open_and_copy_a_finding(page, default_run):
    page.goto((default_run / "index.html").as_uri())
    expect(page.locator(".frame")).to_be_in_viewport(ratio=1)
    shown = page.locator(".finding:visible")
    expect(shown).to_have_count(len({f["id"] for f in results(default_run)["findings"]}))
    page.locator(".matrix a[data-op=cholesky]").first.click()
    expect(shown).to_have_count(3)
    page.get_by_label("Search").fill("JUNK triangle")
    expect(shown).to_have_count(1)
    page.reload()
    expect(shown).to_have_count(1)

    shown.locator("> summary").focus()
    page.keyboard.press("Enter")
    expect(shown.locator(".answers")).to_contain_text("2.0.0b1")
    expect(shown.locator(".own mark")).to_have_count(1)
    shown.get_by_role("button", name="Copy the script").click()
    junk = next(f for f in results(default_run)["findings"] if f["check"] == "other triangle")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == (default_run / junk["reproducer"]).read_text()
    shown.get_by_role("button", name="Copy as a bug report").click()
    expect(shown.get_by_role("button", name="Copied")).to_have_count(2)
    report = page.evaluate("navigator.clipboard.readText()")
    assert all(part in report for part in ("tensorflow 2.22.1", "NumPy", "## Actual", copied))


def test_a_link_opens_its_finding_with_messages_diffed(page, default_run):
    finding = next(f for f in results(default_run)["findings"] if f["cause"] == "square")
    page.goto(f"{(default_run / 'index.html').as_uri()}#{finding['id']}")
    expect(page.locator(".finding[open]")).to_be_in_viewport()
    expect(page.locator(".finding[open] ins").first).to_contain_text("InvalidArgumentError")


def test_an_upgrade_is_one_click_away_and_any_pair_can_be_linked_to(page, releases_run):
    page.goto((releases_run / "index.html").as_uri())
    page.get_by_role("link", name="tensorflow==2.12.1 → tensorflow==2.22.1").click()
    expect(
        page.locator("#view .behaviour", has_text="NaN where a or b is zero").first
    ).to_be_visible()
    expect(page.locator(".reworded ins").first).to_be_visible()
    page.get_by_role("combobox").last.select_option("tensorflow==2.18.1")
    expect(page.locator("details.broken").first).to_contain_text("crash")
    page.get_by_role("button", name="Swap").click()
    expect(page.locator("details.fixed").first).to_contain_text("crash")
    page.reload()
    page.locator("details.fixed").first.get_by_role("link", name="finding").click()
    expect(page.locator(".finding[open]")).to_contain_text("band_rank")


def test_the_migration_and_an_op_have_their_pages(page, default_run):
    page.goto((default_run / "index.html").as_uri())
    page.get_by_role("link", name="Migrate").click()
    page.get_by_role("button", name="svd", exact=True).first.click()
    expect(page.locator(".port[open] .marked b")).to_have_text(["u", "s", "vᴴ", "s", "u", "v"])
    page.locator(".port[open]").get_by_role("link", name="svd", exact=True).click()
    expect(page.locator("#view .support")).to_contain_text("complex64")
    expect(page.locator("#view .pictures svg").first).to_contain_text("condition number")
    expect(page.locator("#view .refusal").first).to_contain_text("InvalidArgumentError")
    page.get_by_role("combobox").select_option("matrix_diag")
    expect(page.locator("#view .reach").first).to_contain_text("RIGHT_LEFT")


def test_two_thousand_findings_make_a_small_page_that_shows_the_last(page, default_run, tmp_path):
    run = stored.load(default_run)
    copies = zip(range(2_000), itertools.cycle(run.findings), strict=False)
    run.findings, run.cells = [replace(f, id=f"{f.id}-{n}") for n, f in copies], []
    (tmp_path / "index.html").write_text(html(run))
    assert (tmp_path / "index.html").stat().st_size < 7e6
    page.goto(f"{(tmp_path / 'index.html').as_uri()}#{run.findings[-1].id}")
    expect(page.locator(".finding[open] .source")).to_have_text(run.findings[-1].script)


def test_it_shows_where_modes_disagree(page, modes_run):
    page.goto((modes_run / "index.html").as_uri())
    page.get_by_role("link", name="Where modes disagree").click()
    page.locator("#modes summary", has_text="matrix_diag").click()
    row = page.locator("#modes tr:visible", has_text="'band_rank'", has=page.get_by_text("crash"))
    expect(row.first).to_contain_text("tensorflow==2.22.1 refuses")


def test_it_follows_the_colour_scheme_and_fits_a_phone(page, default_run):
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto((default_run / "index.html").as_uri())
    for view, sign in (
        ("Overview", ".frame"),
        ("Upgrade", ".tiles"),
        ("Migrate", ".alerts"),
        ("Ops", ".support"),
    ):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(sign)).to_be_visible()
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.get_by_role("button", name="Light or dark").click()
    assert page.evaluate(background) == light


def test_text_from_a_target_stays_text(page, tmp_path):
    message = (
        "</pre><script>console.error(1)</script><img src=x> \x1b[31m\x00 \ud800 '''|```\n"
        + "z" * 10**6
    )
    source = f"def eye(*a, **k): raise ValueError({message!r})"
    target, out = kernel_file(tmp_path, source, 'a<b>&\'[x] "y".py'), tmp_path / "out"
    done = opconform("run", "--target", target, "--cases=50", "--out", out)
    assert "\x1b" not in done.stdout
    assert (out / "index.html").stat().st_size < 200_000
    assert "<b>" not in (out / "summary.md").read_text()
    assert ElementTree.parse(out / "junit.xml").find("testsuite").get("name").endswith(target.name)
    page.goto((out / "index.html").as_uri())
    assert "<script>console.error(1)</script>" in page.locator(".own samp").first.text_content()
    assert page.locator("img").count() == 0
    assert "## Actual\n\n````\nValueError: </pre>" in page.locator(".bug").first.text_content()
    page.get_by_role("link", name="Ops").click()
    page.get_by_text("How to call it").wait_for()
    assert page.locator("img").count() == 0
    script = out / results(out)["findings"][0]["reproducer"]
    assert ast.parse(script.read_text()).body
    replayed = opconform("replay", script, status=1).stdout
    assert ("\x1b" in replayed, "<script>" in replayed, len(replayed) < 5_000) == (
        False,
        True,
        True,
    )
    assert all((out / name).stat().st_size < 20_000 for name in ("junit.xml", "summary.md", script))
