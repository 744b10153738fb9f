"""Judging an output by its distance from the reference's. Reproducers print the measures here.

The facts are `expected`, in double precision, and `allowed`, the error that one unit of rounding
explains. Where `allowed` is infinite, rounding can explain anything. Where `expected` is not
finite, the output must not be either.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opconform_cases.dtypes import NDArray
from opconform_cases.measures import double
from opconform_cases.op import Check
from opconform_cases.shared import HIDES_NAN
from opconform_cases.stack import Case


def error_ratio(result: NDArray, expected: NDArray, allowed: NDArray) -> NDArray:
    """The error of each entry, in units of what rounding explains. Integers must be equal."""
    if result.dtype.kind in "iu":
        return np.where((result == expected) | np.isinf(allowed), 0, np.inf)
    error = abs(double(result) - expected) / allowed
    is_open = np.isinf(allowed) | ~np.isfinite(expected) | (double(result) == expected)
    return np.where(is_open, 0, np.where(np.isnan(error), np.inf, error))


def gross_error(result: NDArray, expected: NDArray, allowed: NDArray) -> NDArray:
    """That error, where not even the first digit is right."""
    near = abs(double(result) - expected) <= 0.1 * abs(expected)
    return np.where(
        near & (result.dtype.kind not in "iu"), 0, error_ratio(result, expected, allowed)
    )


def false_finite(result: NDArray, expected: NDArray, allowed: NDArray) -> NDArray:
    """Where NaN or an infinity should have come, and a number did."""
    return np.asarray(np.isfinite(double(result)) & ~np.isfinite(expected) & ~np.isinf(allowed))


def near(
    limit: float,
    exactly: Callable[[Case], NDArray | None],
    output: str = "result",
    what: str = "values",
    suffix: str = "",
) -> list[Check]:
    """`near_at`, where `exactly` gives all the expected values at once."""

    def at(case: Case, where: tuple[int, ...]) -> Any:
        true = case[f"expected{suffix}"] if case[output].dtype.kind in "iu" else exactly(case)
        return None if true is None else np.broadcast_to(true, case[output].shape)[where]

    return near_at(limit, at, output, what, suffix)


def near_at(
    limit: float,
    exactly: Callable[[Case, tuple[int, ...]], Any],
    output: str = "result",
    what: str = "values",
    suffix: str = "",
    measures: Sequence[Callable[..., NDArray]] = (gross_error, error_ratio),
) -> list[Check]:
    """The checks of one output, whose facts end in `suffix`.

    `what` names its entries. `exactly` gives the expected value at an index as Arb vouches for it,
    or None if it cannot.
    """
    on = {"result": output, "expected": f"expected{suffix}", "allowed": f"allowed{suffix}"}
    gross, fine = measures

    def confirm(case: Case, where: tuple[int, ...]) -> float | None:
        result, _, allowed = (case[key] for key in on.values())
        true = exactly(case, where)
        return None if true is None else float(fine(result, np.array(true), allowed)[where])

    expects = f"{what} within rounding of the reference's"
    wrong = Check(
        "values", gross, f"returns wrong {what}", expects, "wrong_value", limit, confirm, on
    )
    says = f"returns {what} that are further off than rounding explains"
    return [
        wrong,
        dataclasses.replace(wrong, measure=fine, says=says, kind="inaccurate"),
        Check("propagation", false_finite, HIDES_NAN, "NaN or an infinity", on=on),
    ]


def estimate(expected: NDArray, allowed: Any, judged: Any = True, suffix: str = "") -> Case:
    """The facts of one output. What is not `judged`, or has no finite bound, is left open."""
    allowed = np.where(judged & np.isfinite(allowed), allowed, np.inf)
    return {f"expected{suffix}": np.asarray(expected), f"allowed{suffix}": allowed}
