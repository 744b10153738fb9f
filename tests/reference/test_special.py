"""The special functions, against Arb."""

import math

import numpy as np
import pytest

import opconform_reference as ref
import oracles
from opconform_cases.ops import OPS

INF, NAN = math.inf, math.nan


@pytest.mark.parametrize("name", oracles.SPECIAL)
def test_the_reference_is_within_20_units_of_rounding(name):
    errors = [error for error, _ in oracles.special_errors(OPS[name], lots=3)]
    assert len(errors) > 100
    assert max(errors) < 20


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (ref.igamma, ([0, 1, 0, INF, 1, -1], [1, 0, 0, 1, INF, 1]), [1, 0, NAN, 0, 1, NAN]),
        (ref.igammac, ([1e300, 1e300, 1], [1e300, 1.1e300, 1e-300]), [0.5, 0, 1]),
        (ref.lgamma, ([0, -3, INF, 1e-320],), [INF, INF, INF, -math.log(1e-320)]),
        (ref.erfinv, ([-1, 1, 2],), [-INF, INF, NAN]),
        (ref.zeta, ([1, 0.5, 2, 3, 2.5], [1, 1, -2, -2, -0.5]), [INF, NAN, INF, NAN, NAN]),
        (ref.polygamma, ([-1, 0.5, 1, 1], [1, 1, 0, 1e200]), [NAN, NAN, INF, 1e-200]),
        (ref.lbeta, (np.ones((2, 0)),), [-INF, -INF]),
    ],
)
def test_poles_limits_and_the_outside_of_the_domain(function, arguments, expected):
    np.testing.assert_allclose(function(*arguments), expected, rtol=1e-15)


def test_igammac_where_series_give_up():
    assert ref.igammac(np.float32(5e6), 5e6) == pytest.approx(0.49994, abs=5e-6)
