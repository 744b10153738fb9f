"""Graph mode and XLA, on the real frameworks."""

import pytest

from support import ROOT, execute, interpreter, opconform, results

XLA = "tensorflow==2.22.1:xla"


@pytest.mark.thorough
def test_a_fault_in_the_compiled_path_is_found_only_there(tmp_path):
    python = interpreter("tensorflow")
    faulty = {
        "PYTHONPATH": str(ROOT / "tests/planted/site"),
        "PLANTED_FAULTS": "adjoint.no_conjugate",
    }
    targets = [f"--target=tensorflow@{python}{mode}" for mode in ("", ":xla")]
    opconform("run", *targets, "--op=adjoint", "--cases=150", "--out", tmp_path, env=faulty)
    run = results(tmp_path)
    assert {finding["target"] for finding in run["findings"]} == {run["targets"][1]["id"]}
    assert [side["outcome"] for side in run["disagreements"][0]["sides"]] == [
        "answers",
        "wrong_value",
    ]
    script = tmp_path / run["findings"][0]["reproducer"]
    assert "jit_compile=True" in script.read_text()
    assert "The defect shows" in execute(python, script, env=faulty).stderr
    assert execute(python, script).returncode == 0


def test_the_known_defects_of_xla_are_found(modes_run):
    found = {(f["target"], f["op"], f["check"], f["cause"]) for f in results(modes_run)["findings"]}
    assert found >= {(XLA, "matrix_diag", "crash", "band_rank"), (XLA, "eigvalsh", "values", "")}
    assert [target for target, _, check, _ in found if check == "zero parameter"] == [XLA]


def test_an_op_that_xla_lacks_is_unsupported(modes_run):
    run = results(modes_run)
    (cell,) = (c for c in run["cells"] if (c["target"], c["op"]) == (XLA, "lu"))
    assert cell["verdicts"]["unsupported"] > 0.8 * cell["valid"]
    assert not [f for f in run["findings"] if (f["target"], f["op"]) == (XLA, "lu")]


def test_a_compiled_finding_replays(modes_run):
    abort = next(f for f in results(modes_run)["findings"] if f["cause"] == "band_rank")
    done = opconform("replay", modes_run / abort["reproducer"], "--target=tf:xla,tf", status=1)
    assert f"{XLA}, {abort['binding']}: the finding still shows" in done.stdout
    assert f"tensorflow==2.22.1, {abort['binding']}: the finding does not show" in done.stdout


@pytest.mark.parametrize("build", ["tensorflow", "mxnet==1.9.1", "mxnet==2.0.0b1"])
def test_graphs_give_right_answers_and_gradients(tmp_path, build):
    options = ("--op=inv,inv_grad,eye,erf", "--cases=150", "--max-dim=4", "--no-pinned")
    opconform("run", f"--target={build}:graph", *options, "--out", tmp_path)
    run = results(tmp_path)
    assert run["targets"][0]["mode"] == "graph"
    assert [cell["verdicts"]["conforms"] > 70 for cell in run["cells"]] == [True] * 4
    assert [f["summary"] for f in run["findings"] if f["op"].startswith("inv")] == []
