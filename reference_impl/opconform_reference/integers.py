"""Reading sizes and indices, which may come as numbers, lists or arrays."""

from opconform_reference.backend import to_host
from opconform_reference.rules import RuleError, broken


def integers(name: str, value: object) -> tuple[int, list[int]]:
    """The rank of `value`, and its entries as Python integers, which cannot overflow."""
    if type(value) is int:
        return 0, [value]
    array = to_host(value) if hasattr(value, "dtype") else value
    if hasattr(array, "ndim"):
        rank, entries = array.ndim, to_host(array).ravel().tolist()
    elif isinstance(array, list | tuple):
        parts = [integers(name, part) for part in array]
        rank = 1 + max((depth for depth, _ in parts), default=0)
        entries = [entry for _, part in parts for entry in part]
    else:
        rank, entries = 0, [array]
    if any(type(entry) is not int for entry in entries):
        raise RuleError(broken("integer", name=name, value=value))
    return rank, entries


def scalar(name: str, value: object) -> int:
    """`value` as one Python integer."""
    rank, entries = integers(name, value)
    if rank:
        raise RuleError(broken("scalar", name=name, rank=rank))
    return entries[0]
