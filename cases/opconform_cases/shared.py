"""Parts of declarations that several ops have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opconform_cases import exact
from opconform_cases.devices import Device
from opconform_cases.dtypes import EVERY, LIMITS, NDArray
from opconform_cases.measures import changed_entries
from opconform_cases.op import Check
from opconform_cases.stack import Case, Stack

SAME_BITS = Check(
    "values", changed_entries, "returns wrong entries", "the reference's entries, bit for bit"
)

MXNET_DTYPES = ("float32", "float64", "float16", "int32", "int64", "int8", "uint8")

LIKE_NUMPY = {"mx.np": MXNET_DTYPES, "np": EVERY, "cupy": EVERY, "jnp": EVERY}
"""Modules that follow NumPy's interface, with the dtypes that their data-moving ops must take."""

RANK_MESSAGES = (
    r"must (have|be of) rank >= (?P<least>\d+), got (?P<rank>\d+)",
    r"must be at least (?P<least>\d)-dim",
    r"ndim(\(\))? >= (?P<least>\d+) \((?P<rank>\d+) vs",
    r"(?P<rank>\d+)-dimensional array given",
    r"requires an array of at least two dimensions|at least two-dimensional",
    r"must have (rank )?at least (?P<least>\d)(, but| dimensions)|with 2 or more dimensions",
    r"[Ii]nput must be 1- or 2-d|input must be 1d or 2d|Dimension out of range",
    r"No square matrix as input",  # Nor is a vector one.
)
SQUARE_MESSAGES = (
    r"must be squares?, got ?(?P<rows>\d+) != (?P<cols>\d+)",
    r"must be a square matrix|must be batches of square matrices",
    r"matrix must be square|Last 2 dimensions of the array must be square|expected to be square",
    r"\((?P<rows>\d+) vs\. (?P<cols>\d+)\) : (No square matrix|.* tensor of square matrices)",
)


def reference_answer(
    reference: Callable[..., Any],
) -> Callable[[Stack, Device], dict[str, NDArray]]:
    """The facts of an op that moves data: the reference's answer, with members as a batch axis."""

    def facts(stack: Stack, device: Device) -> dict[str, NDArray]:
        answer = device.run(reference, *stack.arrays.values(), **stack.options)
        return {"expected": answer if stack.arrays else answer[None]}

    return facts


def entry_class(case: Case, where: tuple[int, ...]) -> str:
    """Name what is special about the entry that should have come at `where`."""
    expected = case["expected"]
    if len(where) != expected.ndim or expected.dtype.name not in LIMITS:
        return ""
    value = complex(expected[where])
    parts = np.array([value.real, value.imag])
    if not np.isfinite(parts).all():
        return "NaN or infinite entries"
    if (np.signbit(parts) & (parts == 0)).any():
        return "negative zeros"
    tiny = float(LIMITS[expected.dtype.name].tiny)
    return "subnormal entries" if ((parts != 0) & (abs(parts) < tiny)).any() else ""


def exact_residual(left: NDArray, right: NDArray, product: NDArray, allowed: NDArray) -> float:
    """The 1-norm of `left @ right - product` by Arb, in units of `allowed`."""
    error = exact.product_error(left, right, product).sum(axis=0).max()
    return float(error * (np.abs(product).max() or 1.0) / allowed)
