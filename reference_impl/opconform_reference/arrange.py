"""Ops that keep, drop or rearrange entries. None changes a bit of a value."""

import math

from opconform_reference import backend
from opconform_reference.backend import Array
from opconform_reference.band import matrix_diag, matrix_diag_part
from opconform_reference.integers import scalar
from opconform_reference.rules import RuleError, Shape, broken, require
from opconform_reference.shapes import matrix_shape, require_rank, require_shape
from opconform_reference.work import adjoined, offsets


def transposed_shape(a: Array) -> Shape:
    """The shape of `matrix_transpose(a)`."""
    *batch, rows, cols = matrix_shape(a)
    return (*batch, cols, rows)


def matrix_transpose(a: Array, conjugate: bool = False) -> Array:
    """Swap the last two axes.

    >>> matrix_transpose([[1, 2j]], conjugate=True).tolist()
    [[(1-0j)], [-2j]]
    """
    (a,) = backend.as_arrays(a)
    transposed_shape(a)
    if conjugate and backend.is_complex(a):
        return backend.narrow(adjoined(backend.widen(a)), a.dtype)
    return backend.from_bits(
        backend.namespace(a).asarray(backend.as_bits(a).mT, copy=True), a.dtype
    )


def adjoint(matrix: Array) -> Array:
    """The conjugate transpose."""
    return matrix_transpose(matrix, conjugate=True)


def band_part_shape(input: Array, num_lower: object, num_upper: object) -> Shape:
    """The shape of `band_part`'s answer."""
    shape = matrix_shape(input)
    below, above = scalar("num_lower", num_lower), scalar("num_upper", num_upper)
    ends = (("lower_count", below, shape[-2]), ("upper_count", above, shape[-1]))
    require(broken(rule, count=count, most=most) for rule, count, most in ends if count > most)
    return shape


def band_part(input: Array, num_lower: object, num_upper: object) -> Array:
    """Keep this many diagonals below and above the main one. A negative count keeps all.

    >>> band_part([[1, 2], [3, 4]], 0, -1).tolist()
    [[1, 2], [0, 4]]
    """
    (a,) = backend.as_arrays(input)
    band_part_shape(a, num_lower, num_upper)
    below, above = scalar("num_lower", num_lower), scalar("num_upper", num_upper)
    return _keep(a, -below if below >= 0 else -a.shape[-2], above if above >= 0 else a.shape[-1])


def triangle_shape(m: Array, k: object) -> Shape:
    """The shape of the answer of `tril` or `triu`."""
    require_rank(1, m)
    scalar("k", k)
    return tuple(m.shape) * 2 if m.ndim == 1 else tuple(m.shape)


def tril(m: Array, k: object = 0) -> Array:
    """Zero all above diagonal `k`. A vector stands for every row of a square matrix."""
    a = _as_matrices(m, k)
    return _keep(a, -a.shape[-2], scalar("k", k))


def triu(m: Array, k: object = 0) -> Array:
    """Zero all below diagonal `k`. A vector stands for every row of a square matrix."""
    a = _as_matrices(m, k)
    return _keep(a, scalar("k", k), a.shape[-1])


def _as_matrices(m: Array, k: object) -> Array:
    (a,) = backend.as_arrays(m)
    return backend.namespace(a).broadcast_to(a, triangle_shape(a, k))


def _keep(a: Array, low: int, high: int) -> Array:
    xp, d, bits = backend.namespace(a), offsets(a), backend.as_bits(a)
    inside = (d >= min(max(low, -(2**62)), 2**62)) & (d <= min(max(high, -(2**62)), 2**62))
    return backend.from_bits(xp.where(inside, bits, xp.zeros_like(bits)), a.dtype)


def diagflat_shape(v: Array, k: object) -> Shape:
    """The shape of `diagflat`'s answer."""
    return (math.prod(v.shape) + abs(scalar("k", k)),) * 2


def diagflat(v: Array, k: object = 0) -> Array:
    """One square matrix with all entries of `v` on diagonal `k`."""
    (a,) = backend.as_arrays(v)
    return matrix_diag(backend.namespace(a).reshape(a, (math.prod(a.shape),)), scalar("k", k))


def tensor_diag_shape(diagonal: Array) -> Shape:
    """The shape of `tensor_diag`'s answer."""
    require_rank(1, diagonal)
    return tuple(diagonal.shape) * 2


def tensor_diag(diagonal: Array) -> Array:
    """The array of twice the rank that holds `diagonal[i]` at `[*i, *i]`, and zero elsewhere."""
    (a,) = backend.as_arrays(diagonal)
    shape = tensor_diag_shape(a)
    return backend.namespace(a).reshape(diagflat(a), shape)


def tensor_diag_part_shape(input: Array) -> Shape:
    """The shape of `tensor_diag_part`'s answer."""
    half = tuple(input.shape[: input.ndim // 2])
    if input.ndim % 2:
        raise RuleError(broken("even_rank", rank=input.ndim))
    require_shape("input", input, half * 2)
    return half


def tensor_diag_part(input: Array) -> Array:
    """The entries at `[*i, *i]`, which undoes `tensor_diag`."""
    (a,) = backend.as_arrays(input)
    xp, shape = backend.namespace(a), tensor_diag_part_shape(a)
    return xp.reshape(matrix_diag_part(xp.reshape(a, (math.prod(shape),) * 2)), shape)
