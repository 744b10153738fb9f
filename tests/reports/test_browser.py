"""A real report in a real browser."""

import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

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
    expect(shown.locator(".answer")).to_have_count(4)
    expect(shown.locator(".own mark")).to_have_count(1)
    shown.get_by_role("button", name="Copy").click()
    junk = next(f for f in results(default_run)["findings"] if f["check"] == "other triangle")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == (default_run / junk["reproducer"]).read_text()


def test_a_link_opens_its_finding_with_messages_diffed(page, default_run):
    finding = next(f for f in results(default_run)["findings"] if f["cause"] == "square")
    page.goto(f"{(default_run / 'index.html').as_uri()}#{finding['id']}")
    expect(page.locator(".finding[open]")).to_be_in_viewport()
    expect(page.locator(".finding[open] ins").first).to_contain_text("InvalidArgumentError")


def test_it_shows_where_modes_disagree(page, modes_run):
    page.goto((modes_run / "index.html").as_uri())
    page.get_by_role("link", name="Where modes disagree").click()
    page.locator("#modes summary", has_text="matrix_diag").click()
    row = page.locator("#modes tr:visible", has_text="'band_rank'", has=page.get_by_text("crash"))
    expect(row.first).to_contain_text("tensorflow==2.22.1 refuses")


def test_it_follows_the_colour_scheme_and_fits_a_phone(page, default_run):
    page.set_viewport_size({"width": 380, "height": 700})
    page.goto((default_run / "index.html").as_uri())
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
        "</pre><script>console.error(1)</script><img src=x> \x1b[31m\x00 \ud800 '''|" + "z" * 10**6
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
