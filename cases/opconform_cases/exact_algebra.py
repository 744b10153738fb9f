"""Matrix arithmetic with Arb, to confirm a finding without trusting our own rounding."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, ctx

import opconform_reference as reference
from opconform_cases.dtypes import NDArray
from opconform_cases.measures import adjoint_of, double, finite, norm1, unit
from opconform_cases.stack import Case, by_name, mapped

BITS = 256


def balls(a: NDArray) -> NDArray:
    """The entries of `a`, exactly, as an array of Arb's complex balls."""
    return np.asarray(np.frompyfunc(acb, 1, 1)(a.astype(np.complex128)), object)


def rounded(a: Any) -> NDArray:
    """The nearest double-precision numbers to some balls."""
    return np.asarray(np.frompyfunc(complex, 1, 1)(a), np.complex128)


def each(function: Callable[..., Any], *arrays: NDArray) -> NDArray:
    """Apply a function of Arb's matrices to each matrix of some batches, and round the results."""
    batch = np.broadcast_shapes(*(a.shape[:-2] for a in arrays))
    whole = [np.broadcast_to(a.astype(np.complex128), (*batch, *a.shape[-2:])) for a in arrays]
    results = []
    with ctx.workprec(BITS):
        for index in np.ndindex(batch):
            result = function(*(acb_mat(*a.shape[-2:], a[index].ravel().tolist()) for a in whole))
            if isinstance(result, acb_mat):
                result = np.reshape(np.array(result.entries()), (result.nrows(), result.ncols()))
            results.append(rounded(result))
    return np.reshape(results, (*batch, *np.shape(results)[1:]))


def misfit(left: NDArray, right: NDArray, product: NDArray) -> NDArray:
    """`left @ right - product`, with one rounding."""
    return each(lambda a, b, c: a * b - c, left, right, product)


def evaluate(reference: Callable[..., Any], case: Case) -> NDArray:
    """The answer of a reference function that only adds and multiplies, with one rounding."""
    with ctx.workprec(BITS):
        return rounded(by_name(reference, mapped(balls, case)))


def power_sum_root(sizes: NDArray, p: float, axes: tuple[int, ...]) -> NDArray:
    """The p-norm along `axes`, for a finite p other than 0."""
    with ctx.workprec(BITS):
        powers = np.frompyfunc(lambda x: abs(x) ** p if x != 0 else abs(x), 1, 1)(balls(sizes))
        sums = np.asarray(powers, object).sum(axis=axes, keepdims=True)
        return rounded(np.frompyfunc(lambda s: s ** (1 / arb(p)) if s != 0 else s, 1, 1)(sums)).real


def vouches_for_svd(a: NDArray) -> bool:
    """Whether the reference's decomposition of `a` has exact residuals at the level of rounding.

    By Weyl's bound its singular values are then that near the true ones.
    """
    a = np.where(finite(a)[..., None, None], double(a), 0)
    a = a * unit(a)
    s, u, v = reference.svd(a)
    errors = [misfit(u * s[..., None, :], adjoint_of(v), a)]
    errors += [misfit(adjoint_of(q), q, np.eye(q.shape[-1])) for q in (u, v)]
    return all(_is_rounding(error, a) for error in errors)


def vouches_for_eigh(a: NDArray) -> bool:
    """The same for the eigenvalues of Hermitian matrices."""
    a = np.where(finite(a)[..., None, None], a, 0)
    a = a * unit(a)
    e, v = reference.eigh(a)
    errors = misfit(a, v, v * e[..., None, :]), misfit(adjoint_of(v), v, np.eye(a.shape[-1]))
    return all(_is_rounding(error, a) for error in errors)


def _is_rounding(error: NDArray, a: NDArray) -> bool:
    return bool((norm1(error) <= 10 * max(a.shape[-2:]) * 2.0**-52 * np.fmax(norm1(a), 1)).all())
