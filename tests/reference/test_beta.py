import numpy as np
import pytest

import opconform_reference as ref
import oracles
from opconform_reference import beta

INF, NAN = np.inf, np.nan


@pytest.mark.parametrize(
    ("low", "high", "count"), [(1e-3, 1e2, 1500), (1e-3, 1e6, 700), (1e-200, 1e15, 500)]
)
def test_the_relative_error_by_arb_is_half_of_what_is_promised(low, high, count):
    points = oracles.beta_points(np.random.default_rng(1), count, low, high)
    bulk, tails = oracles.worst_errors(ref.betainc(*points), oracles.true_betainc(*points))
    assert bulk < 5e-14
    assert tails < 5e-13


def test_the_middle_of_a_symmetric_distribution_is_a_half_at_any_size():
    a = 10 ** np.linspace(-300, 308, 3000)
    np.testing.assert_allclose(ref.betainc(a, a, 0.5), 0.5, rtol=1e-13)


def test_the_recurrence_holds_up_to_1e15():
    assert oracles.recurrence_errors(np.random.default_rng(2), 2000).max() < 1e-13


def test_more_terms_change_nothing(monkeypatch):
    points = oracles.beta_points(np.random.default_rng(3), 30_000, 1e-4, 1e12)
    usual = ref.betainc(*points)
    monkeypatch.setattr(beta, "_TERMS", 4 * beta._TERMS)
    np.testing.assert_allclose(usual, ref.betainc(*points), rtol=4e-15, atol=1e-320)


def test_every_positive_pair_of_doubles_gives_a_distribution_function():
    sizes = [5e-324, 1e-310, 1e-300, 1e-150, 1e-20, 0.5, 1, 30, 1e20, 1e150, 1e300, 1.7e308]
    x = [5e-324, 1e-300, 1e-150, 1e-20, 0.25, 0.5, 0.75, 1 - 2**-53]
    a, b, x = np.meshgrid(sizes, sizes, x)
    values = ref.betainc(a, b, x)
    assert ((values >= 0) & (values <= 1)).all()
    assert (np.diff(values) >= -1e-13).all()
    mirrored = ref.betainc(b[..., 4:7], a[..., 4:7], 1 - x[..., 4:7])
    np.testing.assert_allclose(values[..., 4:7] + mirrored, 1, rtol=1e-13)


@pytest.mark.parametrize(
    ("point", "value"),
    [
        ((2, 3, 0), 0),
        ((2, 3, 1), 1),
        ((0, 2, 0.4), 1),
        ((2, 0, 0.4), 0),
        ((INF, 2, 0.4), 0),
        ((2, INF, 0.4), 1),
        *((point, NAN) for point in [(0, 0, 0.4), (INF, INF, 0.4), (-1, 2, 0), (2, 3, 1.5)]),
        ((NAN, 1, 0.5), NAN),
    ],
)
def test_edges_and_limits(point, value):
    np.testing.assert_equal(ref.betainc(*point), value)


def test_numbers_take_the_dtype_of_the_arrays_beside_them():
    value = ref.betainc(1, 1.0, np.array([[0.25]], "float32"))
    np.testing.assert_array_equal(value, np.array([[0.25]], "float32"), strict=True)
