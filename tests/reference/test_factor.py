import numpy as np
import pytest
import scipy.linalg

import opconform_reference as ref
import oracles
from opconform_cases.dtypes import INEXACT


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("which", range(3), ids=["ordinary", "near overflow", "near underflow"])
def test_exact_residuals_are_within_twice_lapacks(dtype, which):
    rng, scale = np.random.default_rng(which), oracles.scales(dtype)[which]
    for ratios, definite in ((oracles.lu_ratios, False), (oracles.cholesky_ratios, True)):
        matrices = [oracles.matrix(rng, 24, dtype, scale, definite) for _ in range(4)]
        ours, lapacks = np.max([ratios(a) for a in matrices], axis=0)
        assert 0 < ours <= 2 * lapacks


def test_a_batch_gets_lapacks_pivots_for_each_matrix():
    a = np.random.default_rng(0).normal(size=(2, 3, 7, 7))
    packed, p = ref.lu(a, "int64")
    assert p.dtype == np.int64
    for index in np.ndindex(2, 3):
        order, lower, upper = scipy.linalg.lu(a[index], p_indices=True)
        assert p[index].tolist() == np.argsort(order).tolist()
        np.testing.assert_allclose(packed[index], np.tril(lower, -1) + upper, atol=1e-13)


def test_complex_pivots_at_the_ends_of_the_range_are_divided_by_safely():
    for size in (1e-310, 1e308):
        packed, _ = ref.lu(np.array([[size + size * 1j, 0], [size / 2, 1]]))
        assert packed[1, 0] == pytest.approx(0.25 - 0.25j)


@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_reads_one_triangle_and_leaves_its_input(upper):
    a = oracles.matrix(np.random.default_rng(0), 5, "complex128", 1.0, definite=True)
    read = np.tri(5, dtype=bool).T if upper else np.tri(5, dtype=bool)
    given = np.where(read, a, np.nan)
    before = given.tobytes()
    np.testing.assert_allclose(ref.cholesky(given, upper=upper), np.linalg.cholesky(a, upper=upper))
    assert given.tobytes() == before


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_empty_input_gives_empty_output(shape):
    a = np.zeros(shape, "float32")
    assert [(x.shape, x.dtype) for x in ref.lu(a)] == [(shape, "float32"), (shape[:-1], "int32")]
    assert ref.cholesky(a).shape == shape


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_types_are_answered_in_kind(dtype):
    factor = ref.cholesky(np.array([[4, 2], [2, 10]], dtype))
    assert (factor.dtype, factor.tolist()) == (dtype, [[2, 0], [1, 3]])
