"""The declaration that `igamma` and `igammac` share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opconform_cases import pointwise
from opconform_cases.dtypes import NDArray
from opconform_cases.measures import double
from opconform_cases.op import Check, Op
from opconform_cases.points import GammaPairs
from opconform_cases.surveys import Axis, plane, spread


def no_probability(result: NDArray, allowed: NDArray) -> NDArray:
    """Where a probability is clearly outside [0, 1], whatever the condition number."""
    return np.asarray(~np.isinf(allowed) & ((double(result) < -0.01) | (double(result) > 1.01)))


_PROBABILITY = Check("values", no_probability, "returns no probability", "a value in [0, 1]")


def _at_a_limit(a: NDArray, x: NDArray) -> NDArray:
    """Where the incomplete gamma functions have only a limit in `a`, or x settles any `a`."""
    return np.asarray((a == 0) | np.isinf(a) | (((x == 0) | (x == np.inf)) & ~(a > 0)))


def _through_log_gamma(a: NDArray, x: NDArray) -> NDArray:
    """Every usual method for them takes the exponential of log Γ(a), which a tiny a makes large."""
    return np.asarray(-np.log(a) / 10)


def function(reference: Callable[..., Any], raw: str, scipy: str) -> Op[Any]:
    """One of the two, with the names of TensorFlow's raw op and SciPy's function."""
    return pointwise.function(
        reference,
        GammaPairs,
        stacks_per_compilation=3,
        budget=200,
        least=_through_log_gamma,
        is_open=_at_a_limit,
        more_checks=[_PROBABILITY],
        survey=plane(
            Axis("a", spread(1e-3, 1e9)),
            Axis("x / a", spread(0.25, 4)),
            lambda a, r: {"a": a, "x": a * r},
        ),
        bindings=[
            *pointwise.tensorflow(reference.__name__, raw, "ax", half=True),
            *pointwise.scipy(scipy, "ax"),
        ],
    )
