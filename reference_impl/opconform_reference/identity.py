"""Batches of identity matrices."""

from typing import Any

from opconform_reference import backend
from opconform_reference.backend import Array, DType, Namespace
from opconform_reference.integers import integers
from opconform_reference.rules import RuleError, Shape, broken, require


def eye_shape(num_rows: object, num_columns: object = None, batch_shape: object = None) -> Shape:
    """The shape of `eye`'s answer. Raises for invalid sizes."""
    rows = _scalar("num_rows", num_rows, "rows_scalar")
    cols = rows if num_columns is None else _scalar("num_columns", num_columns, "cols_scalar")
    batch = [] if batch_shape is None else integers("batch_shape", batch_shape)[1]
    shape = (*batch, rows, cols)
    require(broken("negative_size", size=size) for size in shape if size < 0)
    return shape


def eye(
    num_rows: object,
    num_columns: object = None,
    batch_shape: object = None,
    dtype: DType = "float32",
    *,
    k: object = 0,
    like: Array = None,
) -> Array:
    """Matrices with ones on diagonal `k` and zeros elsewhere.

    The answer is on the device of `like`, else on that of a size given as an array.

    >>> eye(2, 3, dtype="int8", k=1).tolist()
    [[0, 1, 0], [0, 0, 1]]
    """
    *batch, rows, cols = eye_shape(num_rows, num_columns, batch_shape)
    offset = _scalar("k", k, "k_rank")
    xp, device = _place(like, num_rows, num_columns, batch_shape)
    dtype = backend.resolve_dtype(dtype, xp)
    flat = xp.zeros((*batch, rows * cols), dtype=dtype, device=device)
    length = min(rows + min(offset, 0), cols - max(offset, 0))
    if length > 0:
        start = offset if offset >= 0 else -offset * cols
        stop = start + (length - 1) * (cols + 1) + 1
        flat[..., start : stop : cols + 1] = xp.ones((), dtype=dtype, device=device)
    return xp.reshape(flat, (*batch, rows, cols))


def _scalar(name: str, value: object, rule: str) -> int:
    rank, entries = integers(name, value)
    if rank:
        raise RuleError(broken(rule, rank=rank))
    return entries[0]


def _place(*values: object) -> tuple[Namespace, Any]:
    for value in values:
        if hasattr(value, "dtype") and backend.namespace(value) is not backend.HOST:
            return backend.namespace(value), backend.device_of(value)
    return backend.HOST, None
