"""Rules about shapes and axes that many ops have. Each function raises RuleError if one breaks."""

import itertools
from collections.abc import Iterator

from opconform_reference.backend import Array
from opconform_reference.integers import integers
from opconform_reference.rules import Broken, RuleError, Shape, broken, require


def require_rank(least: int, *arrays: Array) -> None:
    """Each array has at least this many axes."""
    require(broken("rank", least=least, rank=a.ndim) for a in arrays if a.ndim < least)


def require_exact_rank(needed: int, *arrays: Array) -> None:
    """Each array has just this many axes."""
    require(broken("exact_rank", needed=needed, rank=a.ndim) for a in arrays if a.ndim != needed)


def require_shape(name: str, array: Array, needed: Shape) -> None:
    """An argument has the one shape that the others leave it."""
    if tuple(array.shape) != tuple(needed):
        raise RuleError(broken("shape", name=name, needed=list(needed), shape=list(array.shape)))


def require_option(name: str, value: object, is_allowed: bool) -> None:
    """An option has a value that goes with the other arguments."""
    if not is_allowed:
        raise RuleError(broken("option", name=name, value=value))


def require_sequence(name: str, value: object, least: int) -> None:
    """An argument is a list or tuple of arrays."""
    if not isinstance(value, list | tuple) or len(value) < least:
        raise RuleError(broken("sequence", name=name, least=least))


def square_rules(shape: Shape) -> Iterator[Broken]:
    """What keeps `shape` from being that of a batch of square matrices."""
    if len(shape) < 2:
        yield broken("rank", least=2, rank=len(shape))
    elif shape[-2] != shape[-1]:
        yield broken("square", rows=shape[-2], cols=shape[-1])


def square_shape(a: Array) -> Shape:
    """The shape of a batch of square matrices."""
    require(square_rules(a.shape))
    return tuple(a.shape)


def matrix_shape(a: Array) -> Shape:
    """The shape of a batch of matrices."""
    require_rank(2, a)
    return tuple(a.shape)


def common_batch(one: Shape, other: Shape, *, broadcast: bool) -> Shape:
    """The batch shape of an answer. Without `broadcast`, the two must be equal."""
    pairs = list(itertools.zip_longest(one[::-1], other[::-1], fillvalue=1))[::-1]
    if one != other and not (broadcast and all(m == n or 1 in (m, n) for m, n in pairs)):
        raise RuleError(broken("batch", one=list(one), other=list(other)))
    return tuple(m if n == 1 else n for m, n in pairs)


def require_inner(left: int, right: int) -> None:
    """Two axes that are summed over have one length."""
    if left != right:
        raise RuleError(broken("inner", left=left, right=right))


def plain_axes(axis: object, rank: int) -> tuple[int, ...]:
    """An axis or several, counted from the front. None stands for all."""
    given = range(rank) if axis is None else integers("axis", axis)[1]
    require(broken("axis_range", axis=n, rank=rank) for n in given if not -rank <= n < rank)
    axes = tuple(n % rank for n in given)
    if len(set(axes)) < len(axes):
        raise RuleError(broken("axis_repeat", axes=list(given)))
    return axes
