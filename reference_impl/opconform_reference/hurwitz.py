"""Hurwitz's zeta function and the polygamma functions, by the Euler-Maclaurin formula."""

import math

from opconform_reference import backend
from opconform_reference.backend import Array
from opconform_reference.beta_density import STIRLING
from opconform_reference.pointwise import pointwise
from opconform_reference.special import digamma, lgamma

_TERMS = 32
_LARGEST_FACTORIAL = 170
# Where the exponent is above this many times q + _TERMS, the rest of the sum is below rounding.
_NO_REST = 1.25


def zeta(x: Array, q: Array) -> Array:
    """The sum of (q + k)^-x for k from 0. NaN where that diverges or is not real, but for poles.

    >>> round(float(zeta(2.0, 1.0)) * 6 / math.pi**2, 14)
    1.0
    """
    return pointwise(_zeta, x, q)


def polygamma(a: Array, x: Array) -> Array:
    """Derivative `a` of `digamma`. NaN unless `a` is a whole number."""
    return pointwise(_polygamma, a, x)


def _zeta(s: Array, q: Array) -> Array:
    xp = backend.namespace(s)
    value = xp.where(s == 1, math.inf, _any_q(s, q, xp.ones_like(s)))
    return xp.where((s >= 1) & ((q >= 0) | (s == xp.floor(s))), value, math.nan)


def _polygamma(n: Array, x: Array) -> Array:
    xp = backend.namespace(x)
    # The factor n! goes into each term, where it may bring an underflowing power back into range.
    # That costs n roundings, which only the condition number at a positive x always covers.
    apart = (x < 0) & (n <= _LARGEST_FACTORIAL)
    value = _any_q(n + 1, x, xp.where(apart, 1.0, xp.exp(lgamma(n + 1) / (n + 1))))
    value = xp.where(apart, value * backend.special("gamma", n + 1), value)
    value = xp.where(n == 0, digamma(x), xp.where(n % 2 == 1, value, -value))
    return xp.where((n >= 0) & (n == xp.floor(n)), value, math.nan)


def _any_q(s: Array, q: Array, unit: Array) -> Array:
    """The sum of ((q + k) / unit)^-s, where s is a whole number if q is negative."""
    xp = backend.namespace(s)
    value, negative = _series(s, xp.abs(q), unit), q < 0
    if xp.any(negative):
        s, q, unit = s[negative], q[negative], unit[negative]
        # The terms on either side of zero are those of two whole series, less one that starts late.
        right, left, sign = q - xp.floor(q), xp.ceil(q) - q, 1 - 2 * (s % 2)
        both = _series(s, right, unit) + sign * _series(s, left, unit)
        both = xp.where(xp.isnan(both), (left - right) * math.inf, both)
        both = xp.where((sign < 0) & (left == right), 0.0, both)
        at_pole = xp.where(sign > 0, math.inf, xp.full_like(q, math.nan))
        value[negative] = xp.where(right == 0, at_pole, both - sign * _series(s, 1 - q, unit))
    return value


def _series(s: Array, q: Array, unit: Array) -> Array:
    xp = backend.namespace(s)
    k = xp.arange(_TERMS, dtype=s.dtype, device=backend.device_of(s))[:, None]
    end = q + _TERMS
    rest, factor = 1 / (s - 1) + 0.5 / end, s / end / end
    for j, coefficient in enumerate(STIRLING, start=1):
        rest = rest + coefficient * factor
        factor = factor * ((s + 2 * j - 1) / end) * ((s + 2 * j) / end) / (2 * j * (2 * j - 1))
    rest = xp.where(s < _NO_REST * end, (end / unit) ** (1 - s) * unit * rest, 0.0)
    return xp.sum(((q + k) / unit) ** -s, axis=0) + rest
