"""What can be shown without a GPU. array-api-strict refuses anything beyond the standard, and its
second device refuses to become a NumPy array or to mix with arrays on the first."""

import array_api_strict as strict
import numpy as np
import pytest

import opconform_reference as ref
from device_checks import EXAMPLES, Elsewhere
from opconform_cases.dtypes import HALF
from opconform_cases.fill import Bits
from opconform_cases.ops import OPS
from opconform_reference import backend

DEVICE = strict.Device("device1")
THERE = Elsewhere(
    put=lambda a: strict.asarray(a, device=DEVICE),
    get=lambda a: np.asarray(a.to_device(strict.Device("CPU_DEVICE"))),
    holds=lambda a: a.device == DEVICE,
)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_reference_answers_on_the_device_as_on_the_host(name):
    THERE.check_answers(name)


def test_it_raises_the_same_errors_there():
    THERE.check_errors()


def _special(name, x, on_host=backend.special):
    return on_host(name, x) if isinstance(x, np.ndarray) else THERE.put(on_host(name, THERE.get(x)))


@pytest.mark.parametrize("op", OPS)
def test_every_op_and_its_judge_run_there(op, monkeypatch):
    # SciPy stands in for CuPy's special functions, and for what the op computes on the host.
    monkeypatch.setattr(backend, "special", _special)
    if OPS[op].on_host:
        monkeypatch.setattr(backend, "to_host", lambda a: THERE.get(strict.asarray(a)))
    THERE.check_op(op, without=HALF)


def test_the_device_does_refuse_a_hidden_transfer():
    with pytest.raises((RuntimeError, BufferError), match="device"):
        np.asarray(THERE.put(np.ones(2)))


def test_nothing_is_read_back_inside_a_loop(monkeypatch):
    reads, kind = [], type(THERE.put(np.ones(1)))
    for name in ("__bool__", "__int__", "__float__", "__index__"):
        original = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda a, f=original: reads.append(1) or f(a))
    a, ones = THERE.put(np.eye(30) + 1), THERE.put(np.ones(50))
    for call in (
        lambda: ref.lu(a),
        lambda: ref.cholesky(a),
        lambda: ref.betainc(ones, ones, ones / 2),
    ):
        reads.clear()
        call()
        assert len(reads) == 1


@pytest.mark.parametrize(
    ("single", "double"), [("float32", "float64"), ("complex64", "complex128")]
)
def test_the_casts_written_for_cupy_are_exact(single, double):
    values = Bits(0).values((50, 40), single, "special").T
    np.testing.assert_array_equal(backend.widen_by_bits(values), values.astype(double), strict=True)
    parts = np.ldexp(Bits(1).signed((4000,)), Bits(2).integers((4000,), -155, -120)).view(double)
    assert backend.narrow_by_bits(parts, single).tobytes() == parts.astype(single).tobytes()
