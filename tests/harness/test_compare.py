"""Comparing, merging and bisecting, on the real frameworks."""

import shutil

import pytest

from opconform import stored
from opconform_reports import changes, migration
from opconform_reports.index import Index
from support import kernel_file, opconform, results

OLDEST, MIDDLE, NEWEST = (f"tensorflow=={version}" for version in ("2.12.1", "2.18.1", "2.22.1"))


def view(folder, make, old, new):
    run = stored.load(folder)
    targets = {target.id: target for target in run.targets}
    return make(Index(run), targets[old], targets[new])


def only(items, **fields):
    return next(one for one in items if all(getattr(one, k) == v for k, v in fields.items()))


def test_an_error_becomes_an_abort_and_then_another_error(releases_run):
    broken = only(view(releases_run, changes.compare, OLDEST, MIDDLE).changes, kind="broken")
    assert (broken.where, broken.before.word, broken.after.word) == (
        "band_rank",
        "refuses",
        "crash",
    )
    assert "tf.raw_ops.MatrixDiagV3" in broken.bindings
    assert broken.history == [(OLDEST, "refuses"), (MIDDLE, "crash"), (NEWEST, "refuses")]
    whole = view(releases_run, changes.compare, OLDEST, NEWEST).changes
    reworded = only(whole, kind="reworded", where="band_rank")
    assert reworded.before.text != reworded.after.text


def test_what_changed_is_shown_and_what_all_releases_have_is_not(releases_run):
    whole = view(releases_run, changes.compare, OLDEST, NEWEST)
    limit = next(c for c in whole.changes if "returns NaN where a or b is zero" in c.before.says)
    assert ("nan" in limit.before.text, limit.after.word) == (True, "answers")
    vast = only(whole.changes, op="matrix_diag", kind="fixed")
    assert vast.before.text in ("float32([[0.0, 0.0], [0.0, 0.0]])", "an array of shape (2, 2)")
    assert [c for c in whole.changes if c.op == "cholesky" and c.kind != "reworded"] == []


def test_porting_from_mxnet_to_tensorflow(default_run):
    ports = view(default_run, migration.migrate, "mxnet==1.9.1", NEWEST).ports
    nan = only(only(ports, op="cholesky").changes, kind="returns", where="")
    assert "positive definite" in nan.before.text
    assert "nan" in nan.after.text
    orders = [usages[0].outputs for usages in only(ports, op="svd").usages]
    assert orders == [["u", "s", "vᴴ"], ["s", "u", "v"]]
    empty = only(only(ports, op="matrix_diag_part").changes, kind="raises", where="k_low_range")
    assert "0" in empty.before.text
    assert empty.after.word == "refuses"


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Runs of one file: with a defect in inv, and with that mended and det broken."""
    folder = tmp_path_factory.mktemp("builds")
    old = """
        det = ref.det
        inv = lambda a, **k: ref.inv(a, **k) * (1 + (a.dtype == "float32"))
        def trace(*a, **k):
            raise NotImplementedError
    """
    new = """
        inv = ref.inv
        trace = lambda *a, **k: ref.trace(*a, **k) + 1
        def det(a):
            if a.dtype == "complex64":
                raise NotImplementedError
            return -ref.det(a)
    """
    for name, source, seed in (("old", old, 0), ("new", new, 0), ("elsewhere", new, 1)):
        options = ("--cases=150", "--max-dim=3", "--no-pinned", "--seed", seed)
        opconform("run", "--target", kernel_file(folder, source), *options, "--out", folder / name)
    return folder


def test_two_runs_of_one_target_are_compared(builds):
    said = opconform("compare", "old", "new", cwd=builds).stdout
    assert said.index("Broken") < said.index("  det") < said.index("Fixed") < said.index("  inv")
    assert "  trace" in said.partition("Fixed")[0]
    assert "det (complex64)" in said.partition("Lost dtypes")[2]
    assert "### Broken" in (builds / "opconform-comparison/summary.md").read_text()
    assert (
        "Choose another"
        in opconform("compare", "old", "new", "--out=new", cwd=builds, status=2).stderr
    )


def test_nothing_is_fixed_for_not_having_been_run(builds):
    shutil.copytree(builds / "elsewhere", builds / "bare")
    text = (builds / "bare/results.json").read_text().replace('"trails"', '"unknown"')
    (builds / "bare/results.json").write_text(text)
    said = opconform("compare", "old", "bare", "--out=unshared", cwd=builds).stdout
    assert "Fixed" not in said
    assert "in no case that clearly changed: ops.inv" in said


def test_merged_runs_add_up_unless_they_had_the_same_cases(builds):
    steps = (
        ("new", "new", "a", 150),
        ("a", "elsewhere/results.json", "b", 300),
        ("b", "elsewhere", "c", 300),
    )
    for *runs, out, cases in steps:
        opconform("report", *runs, "--out", out, cwd=builds)
        merged = results(builds / out)
        assert {cell["cases"] for cell in merged["cells"]} == {cases}
        assert {(builds / out / f["reproducer"]).exists() for f in merged["findings"]} == {True}


def test_bisect_skips_a_release_that_will_not_install_and_says_so(default_run):
    crash = next(
        f
        for f in results(default_run)["findings"]
        if f["cause"] == "the default cut" and f["kind"] == "crash"
    )
    bisect = ("bisect", default_run / crash["reproducer"])
    said = opconform(*bisect, "--good=1.9.1", "--bad=2.0.0b1", "--release=2.0.0a5").stdout
    assert "Skipped 2.0.0a5" in said
    assert said.splitlines()[-1] == (
        "The finding first shows in 2.0.0b1, or in a release that was skipped: 2.0.0a5. "
        "It does not show in 2.0.0a0."
    )
    wrong = opconform(*bisect, "--bad=1.9.1", "--good=2.0.0b1", status=2)
    assert "does not show in 1.9.1, which was given as --bad" in wrong.stderr
