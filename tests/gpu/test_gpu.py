"""These need a GPU and CuPy, and neither TensorFlow, MXNet nor a package index."""

import importlib
import importlib.util

import numpy as np
import pytest

import opconform_reference as ref
import oracles
from device_checks import EXAMPLES, Elsewhere
from opconform_cases.ops import OPS
from support import CORE, opconform, results


@pytest.fixture
def gpu():
    cupy = importlib.import_module("cupy")
    return Elsewhere(cupy.asarray, cupy.asnumpy, lambda a: isinstance(a, cupy.ndarray))


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_reference_answers_on_the_gpu_as_on_the_host(gpu, name):
    gpu.check_answers(name)


def test_it_raises_the_same_errors_there(gpu):
    gpu.check_errors()


@pytest.mark.parametrize("op", OPS)
def test_every_op_and_its_judge_run_there(gpu, op):
    gpu.check_op(op, without=("bfloat16",))


def test_betainc_keeps_its_accuracy(gpu):
    points = oracles.beta_points(np.random.default_rng(0), 2000)
    values = gpu.get(ref.betainc(*map(gpu.put, points)))
    bulk, tails = oracles.worst_errors(values, oracles.true_betainc(*points))
    assert bulk < 1e-13
    assert tails < 1e-12


def test_the_gpu_reference_has_no_findings_in_100_000_cases(tmp_path):
    opconform("run", "--target=reference:gpu", CORE, "--cases=17000", "--jobs=6", "--out", tmp_path)
    run = results(tmp_path)
    assert run["findings"] == []
    assert sum(cell["verdicts"]["conforms"] for cell in run["cells"]) >= 100_000


def test_the_device_of_the_reference_changes_no_verdict(tmp_path):
    runs = []
    for place in ("cpu", "gpu"):
        options = ("--target=numpy", CORE, "--cases=2000", "--jobs=4", "--reference", place)
        opconform("run", *options, "--out", tmp_path / place)
        runs.append(results(tmp_path / place))
    assert runs[0]["cells"] == runs[1]["cells"]
    assert [f["id"] for f in runs[0]["findings"]] == [f["id"] for f in runs[1]["findings"]]


@pytest.mark.parametrize("library", ["cupy", "torch", "jax"])
def test_a_librarys_own_kernels_run_on_the_gpu(tmp_path, library):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    options = ("--op=cholesky,matrix_diag_part", "--cases=100", "--max-dim=8", "--jobs=4")
    opconform("run", f"--target={library}:gpu", *options, "--out", tmp_path)
    run = results(tmp_path)
    assert run["targets"][0]["device"] == "gpu"
    assert all(cell["verdicts"]["conforms"] > 20 for cell in run["cells"])
