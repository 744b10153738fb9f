"""The judge and the bindings that the special functions share.

A value may be off by its budget times eps max(1, condition number) times its size. The condition
number comes from moving each argument a little.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opconform_cases import estimates, exact_special, shared
from opconform_cases.devices import Device
from opconform_cases.dtypes import HALF, REAL, NDArray
from opconform_cases.estimates import estimate
from opconform_cases.measures import double, precision
from opconform_cases.op import Binding, Check, Op, Role, named
from opconform_cases.points import Arguments
from opconform_cases.stack import Case, dtype_of
from opconform_reference.pointwise import broadcast_shape

# 64 units in the last place, which is well above the reference's own rounding.
_NUDGE = 2.0**-46

Condition = Callable[..., NDArray]


def facts(
    reference: Callable[..., Any],
    names: Sequence[str],
    is_open: Condition | None = None,
    least: Condition | None = None,
) -> Callable[[Case, Device], Case]:
    """The facts of a function of the arguments `names`. `is_open` tells where readings differ.

    `least` gives a floor for the condition number.
    """

    def of_case(case: Case, device: Device) -> Case:
        rank = max(case[name].ndim for name in names)
        points = np.array(np.broadcast_arrays(*(_padded(case[name], rank) for name in names)))
        steps = 1 - _NUDGE * np.eye(len(names), len(names) + 1, 1)
        nudged = points[:, None] * steps.reshape(*steps.shape, *[1] * rank)
        values = device.answer(reference, dict(zip(names, nudged, strict=True)))
        # Beside a pole, it is the reciprocal that changes linearly.
        slopes = abs(values[1:] - values[0]) * np.fmax(abs(values[0] / values[1:]), 1) / _NUDGE
        sensitivity = np.where(np.isnan(slopes), 0, slopes).sum(axis=0)
        sensitivity = np.fmax(sensitivity, abs(values[0]) * (least(*points) if least else 0))
        left_open = is_open(*points) if is_open else False
        return bounded(case[names[-1]], values[0], sensitivity, points, left_open)

    return of_case


def _padded(members: NDArray, rank: int) -> NDArray:
    """Members in double precision, with axes of length 1 put in after the first."""
    return np.expand_dims(double(members), tuple(range(1, 1 + rank - members.ndim)))


def bounded(
    like: NDArray, expected: NDArray, sensitivity: NDArray, points: NDArray, is_open: Any = False
) -> Case:
    """The facts of values in the precision of `like`. `points` lists the arguments of each."""
    eps, tiny, most = precision(like)
    allowed = eps * np.fmax(abs(expected), sensitivity) + tiny
    allowed = np.where(np.isfinite(expected), allowed, 0)
    # A subnormal argument may be flushed, and near overflow either answer is right.
    is_subnormal = ((points != 0) & (abs(points) < tiny)).any(axis=0)
    at_edge = (abs(expected) + allowed * 1e3 > most / 2) & (abs(expected) - allowed * 1e3 < most)
    expected = np.where(abs(expected) > most, expected * np.inf, expected)
    # A pole at zero has two sides, and minus infinity no limit, so there the sign is open.
    is_two_sided = ((points == 0) | (points == -np.inf)).any(axis=0) & np.isinf(expected)
    expected = np.where(is_two_sided, np.nan, expected)
    return estimate(expected, allowed, ~(is_subnormal | at_edge | is_open))


def checks(
    budget: float, exact: Callable[..., Any], point: Callable[[Case, tuple[int, ...]], list[float]]
) -> list[Check]:
    """The checks of values. `exact` is Arb's function, and `point` its arguments at an index."""

    def exactly(case: Case, where: tuple[int, ...]) -> float | None:
        # A limit involves no arithmetic.
        is_limit = not np.isfinite(arguments := point(case, where)).all()
        return case["expected"][where] if is_limit else exact_special.value(exact, arguments)

    *values, finite = estimates.near_at(budget, exactly)
    says = "returns a finite number where the function has none"
    lost = Check("infinity", lost_infinity, "returns NaN or the other infinity", "that infinity")
    return [*values, dataclasses.replace(finite, name="domain", says=says), lost]


def lost_infinity(result: NDArray, expected: NDArray, allowed: NDArray) -> NDArray:
    """Where an infinity should have come, and NaN or the opposite one did."""
    is_other = ~np.isfinite(double(result)) & (double(result) != expected)
    return np.asarray(np.isinf(expected) & ~np.isinf(allowed) & is_other)


def traits(point: Sequence[float]) -> str:
    """Name what is unusual about the arguments of one value."""
    if not np.isfinite(point).all() or point[-1:] == [0]:
        return "an argument that is zero, infinite or NaN"
    sizes = [abs(value) for value in point if value] or [1.0]
    found = {
        "a negative argument": min(point, default=0) < 0,
        "a large argument": max(sizes) >= 16,
        "a small argument": max(sizes) < 16 and min(sizes) < 2**-8,
    }
    return " with ".join(trait for trait, holds in found.items() if holds)


def point_at(case: Case, names: Sequence[str], where: tuple[int, ...]) -> list[float]:
    """The arguments of the value at `where`, or of the one with the largest argument."""
    points = np.array(np.broadcast_arrays(*(double(case[name]) for name in names)))
    if len(where) < points.ndim - 1:
        where = tuple(
            map(int, np.unravel_index(abs(points).max(axis=0).argmax(), points.shape[1:]))
        )
    return [float(one[where]) for one in points]


def function(
    reference: Callable[..., Any],
    recipe: type[Arguments],
    *,
    budget: float,
    bindings: Sequence[Binding],
    is_open: Condition | None = None,
    least: Condition | None = None,
    more_checks: Sequence[Check] = (),
    **fields: Any,
) -> Op[Any]:
    """The declaration of a special function. docs/figures.md has the source of each budget."""
    names, exact = recipe.names, getattr(exact_special, reference.__name__)
    return Op(
        reference=reference,
        arguments=dict.fromkeys(names, Role.TENSOR),
        recipe=recipe,
        expand=lambda recipe: recipe.stack(),
        cases=1_200 * len(names),
        layout=lambda case: {
            "result": (broadcast_shape(*(case[name].shape for name in names)), dtype_of(case))
        },
        facts=facts(reference, names, is_open, least),
        batched=True,
        checks=[
            *more_checks,
            *checks(budget, exact, lambda case, where: point_at(case, names, where)),
        ],
        classify=lambda case, where: traits(point_at(case, names, where)),
        messages={"batch": (r"Incompatible shapes|could not be broadcast",)} if names[1:] else {},
        bindings=bindings,
        **fields,
    )


def tensorflow(name: str, raw: str, names: Sequence[str], *, half: bool) -> list[Binding]:
    """A function of `tf.math` and its raw op, whose documentation may list the half types."""
    dtypes = (*REAL, *HALF) if half else REAL
    return [
        Binding(f"tf.math.{name}", tuple(names), dtypes=dtypes),
        Binding(f"tf.raw_ops.{raw}", keywords=named(*names), dtypes=dtypes),
    ]


def scipy(name: str, names: Sequence[str], **fields: Any) -> list[Binding]:
    """A function of SciPy, and CuPy's copy of it. They promote the half types."""
    fields = {"dtypes": REAL, "when": shared.lapack_takes, **fields}
    return [
        Binding(f"{at}.special.{name}", tuple(names), **fields) for at in ("scipy", "cupyx.scipy")
    ]


def mxnet(name: str, versions: str = "") -> list[Binding]:
    """A function of one argument in both of MXNet's interfaces."""
    return [
        Binding(f"mx.npx.{name}", ("x",), dtypes=REAL, versions=versions),
        Binding(f"mx.nd.{name}", ("x",), dtypes=REAL, versions=versions, **shared.AS_ND),
    ]
