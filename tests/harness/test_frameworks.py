"""Runs on the real frameworks."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from opconform.session import Session
from opconform.specs import Spec
from opconform.targets import started
from opconform.trial import attempt
from opconform_cases.calls import deal
from opconform_cases.dialects import TENSORFLOW
from opconform_cases.ops import OPS
from opconform_cases.pinned import PINNED
from support import execute, interpreter, opconform, results

TF, MX1, MX2 = "tensorflow==2.22.1", "mxnet==1.9.1", "mxnet==2.0.0b1"
VAST, INDEFINITE = "a vast size or index", "a matrix that is not positive definite"

# Each was read and found true. docs/findings.md has a call for each.
FINDINGS = {
    (TF, "betainc", "hang", "large a or b"),
    (TF, "betainc", "wrong_value", "large a or b"),
    (TF, "betainc", "wrong_value", "small a or b"),
    (TF, "cholesky", "wrong_value", INDEFINITE),
    (TF, "cholesky", "missing_error", INDEFINITE),
    (TF, "cholesky", "unexpected_error", "float16"),
    (TF, "lu", "unexpected_error", "float16"),
    (TF, "eye", "crash", VAST),
    (TF, "eye", "missing_error", VAST),
    (TF, "matrix_diag", "missing_error", VAST),
    (TF, "matrix_diag_part", "missing_error", VAST),
    *((mx, "cholesky", "missing_error", rule) for mx in (MX1, MX2) for rule in ("square", "rank")),
    (MX1, "eye", "crash", VAST),
    (MX1, "eye", "missing_error", VAST),
    (MX2, "eye", "crash", VAST),
    (MX2, "eye", "hang", VAST),
}


def causes(run):
    return sorted((f["target"], f["op"], f["kind"], f["cause"]) for f in run["findings"])


def test_generation_alone_finds_the_defects_and_nothing_else(default_run):
    assert causes(results(default_run)) == sorted(FINDINGS)


def test_a_default_run_reaches_everything_and_decides_it(default_run):
    run = results(default_run)
    assert run["complete"]
    assert len(run["cells"]) == 14
    for cell in run["cells"]:
        op, framework = OPS[cell["op"]], cell["target"].partition("==")[0]
        bindings = [binding for binding in op.bindings if binding.dialect.name == framework]
        assert cell["cases"] == op.cases == sum(cell["verdicts"].values())
        assert cell["verdicts"].get("undecided", 0) < 0.02 * cell["valid"]
        assert set(cell["bindings"]) == {binding.name for binding in bindings}
        assert set(cell["dtypes"]) >= {dtype for binding in bindings for dtype in binding.dtypes}
        if framework == "tensorflow":
            assert set(cell["rules"]) >= set(op.messages) - {*op.value_rules}


def test_findings_are_shrunk(default_run):
    for finding in results(default_run)["findings"]:
        assert all(max(grid["shape"], default=0) <= 2 for grid in finding["example"]["inputs"])


def test_every_reproducer_fails_under_its_targets_interpreter_alone(default_run):
    findings = results(default_run)["findings"]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        commands = [(interpreter(f["target"]), default_run / f["reproducer"]) for f in findings]
        runs = list(threads.map(lambda command: execute(*command), commands))
    for finding, done in zip(findings, runs, strict=True):
        assert done.stdout.startswith("expected: "), done.stderr
        if finding["kind"] == "crash":
            assert done.returncode < 0 or done.returncode == 255
        else:
            assert done.returncode == 1
            assert ("Timeout" if finding["kind"] == "hang" else "The defect shows") in done.stderr


def test_the_abort_of_2_18_is_found_and_is_gone_in_2_22(tmp_path):
    options = ("--target=tensorflow==2.18.1", "--op=MatrixDiagV3", "--no-pinned", "--cases=4000")
    opconform("run", *options, "--out", tmp_path)
    crash = results(tmp_path)["findings"][0]
    assert (crash["kind"], crash["cause"]) == ("crash", "band_rank")
    script = tmp_path / crash["reproducer"]
    done = opconform("replay", script, "--target=tf==2.18.1,tf", status=1)
    assert "tensorflow==2.18.1, tf.linalg.diag: the finding still shows" in done.stdout
    assert "tensorflow==2.22.1, tf.linalg.diag: the finding does not show" in done.stdout
    assert execute(interpreter("tensorflow"), script).returncode == 0


def test_a_finding_replays_on_another_framework(default_run):
    junk = next(f for f in results(default_run)["findings"] if f["check"] == "other triangle")
    done = opconform("replay", default_run / junk["reproducer"], "--target=mxnet")
    assert "not positive definite" in done.stdout


def test_jobs_change_neither_cases_nor_findings(tmp_path):
    runs = []
    for jobs in ("1", "3"):
        options = ("--target=mxnet", "--cases=1200", "--seed=7", "--jobs", jobs)
        opconform("run", *options, "--out", tmp_path / jobs)
        runs.append(results(tmp_path / jobs))
    assert runs[0]["findings"]
    assert runs[0] == runs[1]


def test_the_control_group_raises_no_false_alarm(tmp_path):
    options = ("--target=numpy", "--op=cholesky,eye,lu,matrix_diag,matrix_diag_part")
    opconform("run", *options, "--out", tmp_path)
    # These are true defects of NumPy and OpenBLAS, which docs/findings.md shows.
    assert {cause[1:] for cause in causes(results(tmp_path))} <= {
        ("lu", "wrong_value", "very large or small entries"),
        ("lu", "wrong_shape", "empty input or output"),
        ("matrix_diag_part", "crash", "k_low_range"),
        ("matrix_diag_part", "missing_error", "k_low_range"),
    }


def test_the_reference_passes_its_own_judge(tmp_path):
    opconform("run", "--target=reference", "--cases=1500", "--out", tmp_path)
    run = results(tmp_path)
    assert run["findings"] == []
    assert all(cell["verdicts"]["conforms"] > 1400 for cell in run["cells"])


def test_jax_runs(tmp_path):
    options = ("--target=jax", "--op=lu,cholesky", "--cases=100", "--max-dim=2")
    opconform("run", *options, "--out", tmp_path)
    assert all(cell["verdicts"]["conforms"] > 30 for cell in results(tmp_path)["cells"])


def test_torch_runs(tmp_path):
    if not (python := os.environ.get("TORCH_PYTHON")):
        pytest.skip("PyTorch is a download of gigabytes: name an interpreter in TORCH_PYTHON")
    opconform("run", f"--target=torch@{python}", "--cases=1000", "--out", tmp_path)
    assert [cell["verdicts"]["conforms"] > 600 for cell in results(tmp_path)["cells"]] == [True] * 5


def test_a_fall_back_to_the_cpu_is_never_a_gpu_result():
    """TensorFlow's default placement runs an op on the CPU when asked for a GPU that it lacks."""
    op, stack = OPS["cholesky"], PINNED["cholesky"][0]
    on_gpu = [b for b in op.all_bindings if b.dialect == TENSORFLOW.on("gpu")]
    with (
        started([Spec.parse("tensorflow")], print, confirming=False) as ((target,), _),
        Session(target.sweeping) as session,
    ):
        trials = attempt(session, op, stack, deal(op, stack, on_gpu), 10)
    verdicts = [(v.kind, v.says) for trial in trials for v in trial.verdicts]
    assert verdicts == [("unsupported", "does not run on the GPU")] * 2
