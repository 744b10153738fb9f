"""The judge of the ops that only add and multiply.

An entry that sums k products may be off by k eps times the sum of their sizes. The op itself gives
both figures, when it is run on ones and on the sizes of its operands.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from opconform_cases import estimates, exact_algebra
from opconform_cases.devices import Device
from opconform_cases.dtypes import INTEGER, NDArray
from opconform_cases.estimates import estimate
from opconform_cases.measures import double, precision
from opconform_cases.op import Check
from opconform_cases.stack import Case, arrays_of, by_name, dtype_of, mapped

LIMIT = 4
"""The bound holds for real numbers in any order of summation. A complex product can triple it."""

_MARK = 2.0**200


def facts(
    reference: Callable[..., Any], unsigned: Callable[..., Any] | None = None, factors: int = 0
) -> Callable[[Case, Device], Case]:
    """The facts of such an op. One that also subtracts gives its `unsigned` twin.

    A product has one factor from each operand, unless `factors` says how many.
    """

    def of_case(case: Case, device: Device) -> Case:
        arrays = [a for a in arrays_of(case) if a.dtype == arrays_of(case)[0].dtype]
        count = factors or len(arrays)
        plain = case | {"output_type": None}

        def summed(change: Callable[[NDArray], NDArray]) -> NDArray:
            changed = mapped(lambda a: np.asarray(change(double(a)), np.float64), plain)
            return np.asarray(by_name(unsigned or reference, changed))

        if dtype_of(case) in INTEGER:
            expected = device.answer(reference, case)
            return estimate(expected, 1.0, summed(abs) < np.iinfo(expected.dtype).max / 2)
        eps, tiny, most = precision(arrays[0])
        sizes = np.concatenate([abs(double(a)).ravel() for a in arrays])
        top = sizes.max(initial=1, where=np.isfinite(sizes))
        terms = summed(lambda a: np.ones(a.shape))

        def may_flush(part: NDArray) -> NDArray:
            return np.asarray((part != 0) & (abs(part) < 2 * tiny))

        bound = summed(lambda a: abs(a) + (may_flush(a.real) | may_flush(a.imag)) * tiny / eps)
        allowed = (terms + count) * (eps * bound + tiny * top ** max(count - 2, 0))
        roomy = 4 * terms * top**count < most
        expected = device.answer(reference, mapped(double, plain))
        if not np.isfinite(sizes).all():
            # A library may skip a product with zero, so only the others must spread NaN.
            marks = summed(lambda a: np.where(np.isfinite(a), abs(a) > 2 * tiny, _MARK))
            must_spread = (marks >= _MARK) & ~np.isfinite(expected)
            allowed, roomy = (
                np.where(must_spread, 0, allowed),
                must_spread | roomy & np.isfinite(expected),
            )
        return estimate(expected, allowed, roomy)

    return of_case


def checks(reference: Callable[..., Any]) -> list[Check]:
    """The checks of such an op."""
    return estimates.near(LIMIT, lambda case: exact_algebra.evaluate(reference, _inputs(case)))


def _inputs(case: Case) -> Case:
    return {
        k: v for k, v in case.items() if k not in ("expected", "allowed", "result", "output_type")
    }
