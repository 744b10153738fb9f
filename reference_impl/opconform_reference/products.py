"""Sums of products. Integers are computed in their own dtype, and wrap as it does."""

import functools
import itertools
from collections.abc import Sequence

from opconform_reference import backend
from opconform_reference.backend import Array, DType
from opconform_reference.integers import scalar
from opconform_reference.rules import RuleError, Shape, broken
from opconform_reference.shapes import (
    common_batch,
    plain_axes,
    require_exact_rank,
    require_inner,
    require_option,
    require_rank,
    require_sequence,
    require_shape,
    square_shape,
)
from opconform_reference.solves import inv
from opconform_reference.work import Work, adjoined, conjugated, identity_like


def matmul_shape(
    a: Array,
    b: Array,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
) -> Shape:
    """The shape of `matmul`'s answer."""
    require_option("adjoint_a", True, not (transpose_a and adjoint_a))
    require_option("adjoint_b", True, not (transpose_b and adjoint_b))
    require_rank(2, a, b)
    rows, left = a.shape[-2:][:: -1 if transpose_a or adjoint_a else 1]
    right, cols = b.shape[-2:][:: -1 if transpose_b or adjoint_b else 1]
    batch = common_batch(a.shape[:-2], b.shape[:-2], broadcast=True)
    require_inner(left, right)
    return (*batch, rows, cols)


@backend.quietly()
def matmul(
    a: Array,
    b: Array,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: DType = None,
) -> Array:
    """The product of two batches of matrices, which broadcast. Sparsity is only a hint.

    >>> matmul([[1, 2]], [[3, 4]], transpose_b=True).tolist()
    [[11]]
    """
    arrays = backend.as_arrays(a, b)
    if output_type is not None:
        xp = backend.namespace(*arrays)
        arrays = [xp.astype(x, backend.resolve_dtype(output_type, xp)) for x in arrays]
    work = Work(*arrays, exact=True)
    a, b = work.arrays
    matmul_shape(a, b, transpose_a, transpose_b, adjoint_a, adjoint_b)
    a = adjoined(a) if adjoint_a else a.mT if transpose_a else a
    b = adjoined(b) if adjoint_b else b.mT if transpose_b else b
    return work.answer(a @ b)


def matvec_shape(a: Array, b: Array, transpose_a: bool, adjoint_a: bool) -> Shape:
    """The shape of `matvec`'s answer."""
    return matmul_shape(a, b[..., None], transpose_a, adjoint_a=adjoint_a)[:-1]


def matvec(
    a: Array,
    b: Array,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
) -> Array:
    """The product of matrices and vectors, whose batches broadcast."""
    a, b = backend.as_arrays(a, b)
    return matmul(a, b[..., None], transpose_a, adjoint_a=adjoint_a)[..., 0]


def multi_dot_shape(arrays: Sequence[Array]) -> Shape:
    """The shape of `multi_dot`'s answer."""
    require_sequence("arrays", arrays, 2)
    first, *middle, last = arrays
    require_exact_rank(2, *middle, *(end for end in (first, last) if end.ndim != 1))
    for left, right in itertools.pairwise(arrays):
        require_inner(left.shape[-1], right.shape[0])
    return (*first.shape[:-1], *last.shape[1:])


@backend.quietly()
def multi_dot(arrays: Sequence[Array]) -> Array:
    """The product of a chain of matrices. The first and the last may be vectors."""
    require_sequence("arrays", arrays, 2)
    work = Work(*arrays, exact=True)
    multi_dot_shape(work.arrays)
    return work.answer(functools.reduce(work.xp.matmul, work.arrays))


@backend.quietly()
def matrix_power(a: Array, n: object) -> Array:
    """Each matrix to the integer power `n`. A negative one needs the inverse."""
    power = scalar("n", n)
    work = Work(a, exact=power >= 0)
    (a,) = work.arrays
    shape, a = square_shape(a), inv(a) if power < 0 else a
    product = None
    for bit in f"{abs(power):b}".lstrip("0"):
        product = (
            a if product is None else product @ product @ a if bit == "1" else product @ product
        )
    product = work.xp.broadcast_to(identity_like(a), shape) if product is None else product
    return work.answer(work.xp.asarray(product, copy=True))


def outer_shape(a: Array, b: Array) -> Shape:
    """The shape of `outer`'s answer."""
    require_exact_rank(1, a, b)
    return (*a.shape, *b.shape)


@backend.quietly()
def outer(a: Array, b: Array) -> Array:
    """Each entry of one vector times each of another."""
    work = Work(a, b, exact=True)
    a, b = work.arrays
    outer_shape(a, b)
    return work.answer(a[:, None] * b)


def vecdot_shape(a: Array, b: Array, axis: int) -> Shape:
    """The shape of `vecdot`'s answer."""
    require_rank(1, a, b)
    a, b = _axis_last(a, axis), _axis_last(b, axis)
    require_inner(a.shape[-1], b.shape[-1])
    return common_batch(a.shape[:-1], b.shape[:-1], broadcast=True)


@backend.quietly()
def vecdot(a: Array, b: Array, axis: int = -1) -> Array:
    """Inner products along `axis`, with `a` conjugated. The other axes broadcast."""
    work = Work(a, b, exact=True)
    a, b = work.arrays
    vecdot_shape(a, b, axis)
    terms = conjugated(_axis_last(a, axis)) * _axis_last(b, axis)
    return work.answer(work.xp.sum(terms, axis=-1))


def _axis_last(a: Array, axis: int) -> Array:
    return backend.namespace(a).moveaxis(a, plain_axes(axis, a.ndim)[0], -1)


def cross_shape(a: Array, b: Array, axis: int) -> Shape:
    """The shape of `cross`'s answer."""
    require_shape("b", b, a.shape)
    require_rank(1, a)
    if (length := _axis_last(a, axis).shape[-1]) != 3:
        raise RuleError(broken("three", length=length))
    return tuple(a.shape)


@backend.quietly()
def cross(a: Array, b: Array, *, axis: int = -1) -> Array:
    """Cross products of the 3-vectors along `axis`."""
    work = Work(a, b, exact=True)
    (a, b), roll = work.arrays, functools.partial(work.xp.roll, axis=axis)
    cross_shape(a, b, axis)
    return work.answer(roll(a, -1) * roll(b, 1) - roll(a, 1) * roll(b, -1))


def trace_shape(x: Array, offset: object, axis1: int, axis2: int) -> Shape:
    """The shape of `trace`'s answer."""
    require_rank(2, x)
    scalar("offset", offset)
    axes = plain_axes([axis1, axis2], x.ndim)
    return tuple(n for axis, n in enumerate(x.shape) if axis not in axes)


@backend.quietly()
def trace(x: Array, *, offset: object = 0, axis1: int = -2, axis2: int = -1) -> Array:
    """The sum of diagonal `offset` of the matrices on two axes."""
    work = Work(x, exact=True)
    (x,), xp = work.arrays, work.xp
    trace_shape(x, offset, axis1, axis2)
    x = xp.moveaxis(x, (axis1, axis2), (-2, -1))
    k = min(max(scalar("offset", offset), -x.shape[-2]), x.shape[-1])
    return work.answer(xp.sum(xp.linalg.diagonal(x, offset=k), axis=-1))
