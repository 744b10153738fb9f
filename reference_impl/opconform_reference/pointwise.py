"""What the special functions share: broadcasting, double precision, and work in blocks."""

import functools
import math
from collections.abc import Callable

from opconform_reference import backend
from opconform_reference.backend import Array
from opconform_reference.rules import RuleError, Shape, broken
from opconform_reference.shapes import common_batch


def broadcast_shape(*shapes: Shape) -> Shape:
    """The shape of the answer, by NumPy's rule."""
    return functools.reduce(functools.partial(common_batch, broadcast=True), map(tuple, shapes))


@backend.quietly()
def pointwise(
    function: Callable[..., Array], *given: object, shape_of: Callable[..., Shape] = broadcast_shape
) -> Array:
    """Apply a function of real double-precision vectors to arguments of any shape and dtype."""
    arrays = backend.as_arrays(*given)
    shape = shape_of(*(array.shape for array in arrays))
    xp = backend.namespace(*arrays)
    # As in NumPy, a Python number takes the dtype of the arrays beside it.
    typed = [v for v, raw in zip(arrays, given, strict=True) if type(raw) not in (int, float)]
    dtype = backend.answer_dtype(*(typed or arrays))
    if any(map(backend.is_complex, arrays)):
        raise RuleError(broken("real", dtype=backend.dtype_name(dtype)))
    flat = [xp.reshape(xp.broadcast_to(backend.widen(v), shape), (-1,)) for v in arrays]
    size, step = math.prod(shape), backend.block_size(flat[0])
    value = xp.zeros_like(flat[0])
    for start in range(0, size, step):
        block = slice(start, min(start + step, size))
        value[block] = function(*(v[block] for v in flat))
    return xp.reshape(backend.narrow(value, dtype), shape)
