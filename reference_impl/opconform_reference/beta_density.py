"""The factor x^a (1-x)^b / B(a, b), without the cancellation of three log-gammas.

With p = a/(a+b) and q = b/(a+b), it equals

    g(a) g(b) / g(a+b) * exp(-a r(x/p) - b r((1-x)/q)),

where g(z) = z^z e^-z / Gamma(z) varies slowly and r(t) = t - 1 - log t is never negative. Both
ratios follow from the one difference a - (a+b) x, called the gap, which is formed exactly.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from opconform_reference import backend
from opconform_reference.backend import Array

# Stirling's series, B(2n) / (2n (2n-1)). From z = 10 on, the next term is below 2e-18.
STIRLING = (
    *(1 / 12, -1 / 360, 1 / 1260, -1 / 1680),
    *(1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400),
)
_STIRLING_FROM = 10
# (atanh(s) - s) / s^3 as a series in s^2, to double precision for |s| <= 3/7.
_ATANH = tuple(1 / (2 * n + 3) for n in range(21))
_SPLIT = 2.0**27 + 1


class Point(NamedTuple):
    """A place in [0, 1], each field accurate relative to its own size."""

    x: Array
    y: Array
    """1 - x"""
    gap: Array
    """a - (a + b) x"""

    def mirrored(self) -> "Point":
        """The same place after a and b have changed roles."""
        return Point(self.y, self.x, -self.gap)


def locate(a: Array, b: Array, x: Array) -> Point:
    """The `Point` at `x`."""
    xp = backend.namespace(x)
    # Splitting a factor multiplies it by 2^27, and a + b itself may overflow.
    scale = xp.where(xp.maximum(a, b) > 2.0**900, 2.0**-64, xp.ones_like(x))
    a, b = a * scale, b * scale
    total = a + b
    total_error = xp.minimum(a, b) - (total - xp.maximum(a, b))
    product, product_error = _exact_product(total, x)
    return Point(x, 1 - x, (((a - product) - product_error) - total_error * x) / scale)


def peak(a: Array, b: Array) -> Array:
    """The factor's largest value, which it takes at x = p."""
    xp = backend.namespace(a)
    small, large = xp.minimum(a, b), xp.maximum(a, b)
    g = _slow_gamma(xp.stack([small, large, a + b]))
    return g[0, ...] * (g[1, ...] / g[2, ...])


def descent(a: Array, b: Array, at: Point) -> tuple[Array, Array]:
    """How far the factor's logarithm lies below its peak, and the log-odds of x less those of p."""
    xp = backend.namespace(a)
    left, log_left = _excess(a, b, at.x, -at.gap)
    right, log_right = _excess(b, a, at.y, at.gap)
    return xp.maximum(left + right, 0.0), log_left - log_right


def beta_factor(a: Array, b: Array, x: Array) -> Array:
    """x^a (1-x)^b / B(a, b) for double-precision arrays of one shape, with 0 < x < 1."""
    with backend.quietly():
        return peak(a, b) * backend.namespace(x).exp(-descent(a, b, locate(a, b, x))[0])


def _excess(own: Array, other: Array, share: Array, gain: Array) -> tuple[Array, Array]:
    """own * r(t) and log t, for t = share (own + other) / own = 1 + gain / own."""
    xp = backend.namespace(share)
    u = gain / own
    s = u / (2 + u)
    square = s * s
    near = s * u - 2 * s * square * _polynomial(_ATANH, square)
    t = share * (1 + other / own)
    log_t = xp.where(
        (t > 1e-300) & (t < 1e300), xp.log(t), xp.log(share) + (xp.log(own + other) - xp.log(own))
    )
    is_near = xp.abs(s) <= 3 / 7
    return xp.where(is_near, own * near, gain - own * log_t), xp.where(is_near, u - near, log_t)


def _slow_gamma(z: Array) -> Array:
    """g(z) = z^z e^-z / Gamma(z)."""
    xp = backend.namespace(z)
    is_small = z < _STIRLING_FROM
    shifted = xp.where(is_small, z + _STIRLING_FROM, z)
    inverse = 1 / shifted
    g = xp.sqrt(shifted / math.tau) * xp.exp(-inverse * _polynomial(STIRLING, inverse * inverse))
    # Back down from z + 10 by Gamma(z + 1) = z Gamma(z). The factor z, maybe tiny, comes last.
    down = math.exp(_STIRLING_FROM) * (z**z / shifted**z) / shifted**_STIRLING_FROM
    # The powers magnify the rounding of z + 10, which is known exactly.
    down = down * (1 - (z - (shifted - _STIRLING_FROM)))
    for step in range(1, _STIRLING_FROM):
        down = down * (z + step)
    return xp.where(is_small, g * down * z, g)


def _polynomial(coefficients: Sequence[float], x: Array) -> Array:
    total = coefficients[-1] * x
    for coefficient in reversed(coefficients[1:-1]):
        total += coefficient
        total *= x
    return total + coefficients[0]


def _exact_product(u: Array, v: Array) -> tuple[Array, Array]:
    """The rounded product and its rounding error, by Dekker's splitting."""
    u_high, v_high = _SPLIT * u - (_SPLIT * u - u), _SPLIT * v - (_SPLIT * v - v)
    u_low, v_low = u - u_high, v - v_high
    product = u * v
    return product, ((u_high * v_high - product) + u_high * v_low + u_low * v_high) + u_low * v_low
