import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opconform.errors import UsageError
from opconform.specs import Spec, parse_duration, parse_ops
from opconform_cases.ops import OPS
from support import ROOT, interpreter, kernel_file, opconform, results

QUICK = ("--op=eye", "--cases=50")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--op=choleski"], "Unknown op 'choleski'. Did you mean 'cholesky'?"),
        (["--op=MatrixDaigV3"], "Did you mean 'matrixdiagv3'?"),
        (["--target=tensorflw"], "Unknown target 'tensorflw'. Did you mean 'tensorflow'?"),
        (["--target=tensorflow==new"], "'new' in 'tensorflow==new' is not a version"),
        (["--target=tensorflow=2.18"], "Cannot read the target"),
        (["--target=numpy:gpu"], "A numpy target has no :gpu"),
        (["--target=mxnet:xla"], "A mxnet target has no :xla. It has :eager, :graph, :cpu, :gpu."),
        (["--target=tf:graph:xla"], "A target has one mode"),
        (["--target=missing.py"], "missing.py does not exist"),
        (["--budget=90"], "Cannot read the duration '90'"),
        (["--budget=9s", "--cases=9"], "not both"),
    ],
)
def test_wrong_usage_gets_one_line_and_status_2(tmp_path, arguments, message):
    done = opconform("run", *arguments, status=2, cwd=tmp_path)
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_targets_that_cannot_run_are_named_and_the_rest_get_their_report(tmp_path):
    broken = kernel_file(tmp_path, "def eye(:")
    reasons = {
        f"tensorflow@{sys.executable}": "No module named 'tensorflow'",
        "mxnet@/no/such/python": "there is no interpreter",
        "mxnet==0.0.404": "it cannot be installed",
        f"mxnet@{interpreter('mxnet')}:gpu": "its first call on the GPU failed",
        str(broken): "SyntaxError",
    }
    targets = [f"--target={target}" for target in (*reasons, "numpy")]
    done = opconform("run", *targets, *QUICK, "--out", tmp_path / "out", status=3, env=NO_GPU)
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert all(reason in line for reason, line in zip(reasons.values(), errors, strict=True))
    run = results(tmp_path / "out")
    assert not run["complete"]
    assert [(cell["target"], cell["cases"]) for cell in run["cells"]] == [("numpy", 50)]


def test_the_gpu_reference_without_a_gpu_exits_3_with_the_cause(tmp_path):
    done = opconform("run", "--reference=gpu", "--out", tmp_path, status=3, env=NO_GPU)
    assert "The reference cannot run on a GPU: CuPy" in done.stderr


def test_an_op_that_no_target_has_is_no_success(tmp_path):
    done = opconform("run", "--target=mxnet", "--op=lu", "--out", tmp_path, status=3)
    assert "has none of the ops" in done.stderr


def test_a_budget_ends_the_run(tmp_path):
    opconform("run", "--target=numpy", "--op=eye,cholesky", "--budget=0.5s", "--out", tmp_path)
    assert all(cell["cases"] > 0 for cell in results(tmp_path)["cells"])


def test_a_run_ends_when_the_inputs_run_out(tmp_path):
    options = ("--target=numpy", "--op=eye", "--max-dim=1", "--cases=1000000")
    opconform("run", *options, "--out", tmp_path)
    assert results(tmp_path)["cells"][0]["exhausted"]


def test_out_keeps_the_users_files_and_drops_its_own_stale_ones(tmp_path):
    out, faulty = tmp_path / "out", kernel_file(tmp_path, "eye = lambda *a, **k: ref.eye(1)")
    opconform("run", "--target", faulty, *QUICK, "--out", out)
    stale = out / results(out)["findings"][0]["reproducer"]
    (mine := stale.with_name("mine.py")).write_text("mine")
    opconform("run", "--target=numpy", *QUICK, "--out", out)
    assert (stale.exists(), mine.read_text()) == (False, "mine")

    (tmp_path / "index.html").write_text("my site")
    done = opconform("run", "--target=numpy", *QUICK, "--out", tmp_path, status=2)
    assert "opconform did not write it" in done.stderr
    assert (tmp_path / "index.html").read_text() == "my site"


def test_the_example_file_conforms_and_nothing_else_is_written(tmp_path):
    opconform("run", "--target", ROOT / "examples/my_ops.py", "--cases=3000", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["opconform-report"]
    run = results(tmp_path / "opconform-report")
    assert ([cell["op"] for cell in run["cells"]], run["findings"]) == (["cholesky"], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("print(1)", "is no reproducer"),
        ('# opconform replay: {"format": 1', "Cannot read the reproducer"),
        (
            '# opconform replay: {"format":1,"target":"numpy","op":"lu","check":"","steps":[]}',
            "is damaged",
        ),
    ],
)
def test_replay_refuses_what_is_no_reproducer(tmp_path, text, message):
    (tmp_path / "script.py").write_text(text)
    assert message in opconform("replay", tmp_path / "script.py", status=2).stderr


def test_ops_and_targets_list_what_there_is(tmp_path):
    listing = opconform("ops").stdout
    assert all(binding.name in listing for op in OPS.values() for binding in op.bindings)
    states = opconform("targets", env={"OPCONFORM_CACHE": str(tmp_path), **NO_GPU}).stdout
    rows = {line.split()[0]: line for line in states.splitlines() if line}
    assert "will be installed" in rows["tensorflow==2.22.1"]
    assert "ready" in rows["numpy"]
    assert "cannot run" in rows["cupy:gpu"]


def test_what_people_type_for_targets_and_ops():
    assert str(Spec.parse(" TF==2.18.1:eager:GPU")) == "tensorflow==2.18.1:gpu"
    assert Spec.parse("mx@/opt/a b/bin/python") == Spec("mxnet", python="/opt/a b/bin/python")
    assert parse_ops(["LU, tf.linalg.diag", "Betainc"]) == ["betainc", "lu", "matrix_diag"]
    assert parse_ops(["MatrixDiagV3,", "tensorflow.linalg.cholesky()", "Matrix-Rank"]) == [
        "cholesky",
        "matrix_diag",
        "matrix_rank",
    ]
    assert [parse_duration(text) for text in ("1.5h", "90S", "1h 30min", "2 hours")] == [
        5400,
        90,
        5400,
        7200,
    ]


def test_a_list_may_hold_paths_with_spaces_and_an_environments_folder(tmp_path):
    (folder := tmp_path / "my env").symlink_to(interpreter("mxnet").parents[1])
    listed = f"NumPy, MX@{folder}/,{kernel_file(tmp_path, 'eye = ref.eye', 'my ops.py')}"
    opconform("Run", "--Target", listed, *QUICK, "--out", tmp_path / "an out")
    assert len(results(tmp_path / "an out")["cells"]) == 3


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(["tf", "numpy", "==", "@", ":", "gpu", "2.1", "/", "~x", " ", ".py"]))
)
def test_a_target_is_refused_clearly_or_reads_back_as_itself(parts):
    try:
        spec = Spec.parse("".join(parts))
    except UsageError:
        return
    assert Spec.parse(str(spec)) == spec
