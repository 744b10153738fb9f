"""The special functions in rigorous arithmetic, to confirm findings and the reference.

Each takes and returns Arb's balls, and is named after the reference that it vouches for.
"""

import math
from collections.abc import Callable, Sequence

from flint import acb, arb, ctx

from opconform_cases import exact
from opconform_cases.exact import Ball

_PRECISIONS = (128, 512, 2048, 8192)
_GOOD_BITS = 64
# From here on, Arb's series and its zeta function are slow or lose every digit.
_SERIES_REACH = 1000.0


def value(function: Callable[..., Ball], point: Sequence[float]) -> float | None:
    """`function` at `point` with one rounding, or None if Arb cannot enclose it tightly."""
    for bits in _PRECISIONS:
        with ctx.workprec(bits + 2 * max(0, *(math.frexp(x)[1] for x in point))):
            ball = function(*map(arb, point))
            if ball.rel_accuracy_bits() >= _GOOD_BITS or abs(ball) < arb(2) ** -1200:
                return float(ball)
    return None


def lgamma(x: Ball) -> Ball:
    return acb(x).lgamma().real


def digamma(x: Ball) -> Ball:
    return x.digamma()


def erf(x: Ball) -> Ball:
    return x.erf() if abs(x) < 100 else x.sgn()


def erfc(x: Ball) -> Ball:
    return x.erfc() if abs(x) < 100 else 1 - x.sgn()


def erfinv(x: Ball) -> Ball:
    return x.erfinv()


def igamma(a: Ball, x: Ball) -> Ball:
    if x < _SERIES_REACH:
        return x**a * (-x - (a + 1).lgamma()).exp() * _kummer(a, x) if x > 0 else x
    return _far_tail(a, x) if x < a - 1 else 1 - _far_tail(a, x)


def igammac(a: Ball, x: Ball) -> Ball:
    return 1 - igamma(a, x) if x < _SERIES_REACH or x < a - 1 else _far_tail(a, x)


def _kummer(a: Ball, x: Ball) -> Ball:
    """1F1(1; a + 1; x). Arb's own tries an asymptotic series first, which takes it seconds."""
    total, term = arb(0), arb(1)
    while a + 1 < 2 * x or term > total * arb(2) ** -ctx.prec:
        a += 1
        total, term = total + term, term * x / a
    return total + (2 * term).union(arb(0))


def _far_tail(a: Ball, x: Ball) -> Ball:
    """The probability on that side of x on which the density falls, by integration."""
    direction = -1 if x < a - 1 else 1

    def log_density(t: Ball) -> Ball:
        return (a - 1) * t.log() - t

    top, reach = log_density(x), x
    if top - a.lgamma() + x.log() < -900:
        return arb(0)
    while log_density(x + direction * reach / 2) - top < -120:
        reach /= 2
    step = (direction * reach * (1 - arb(2) ** -10)).mid()

    def relative(s: Ball, analytic: bool) -> Ball:
        share = s * step / x
        if analytic and not (1 + share).real > 0:
            return acb("nan")
        return (((a - 1) / x - 1) * step * s + (a - 1) * exact.log_excess(share)).exp()

    body = acb.integral(relative, 0, 1, rel_tol=2.0**-80, abs_tol=2.0**-90).real * abs(step)
    # What is left out lies under an exponential that touches the density at the cut.
    cut = x + step
    slope = abs((a - 1) / cut - 1) if a > 1 else 1
    rest = ((log_density(cut) - top).exp() / slope).union(arb(0))
    return (body + rest) * (top - a.lgamma()).exp()


def zeta(x: Ball, q: Ball) -> Ball:
    if q > 0:
        return _zeta(x, q)
    # Arb would add up every term left of zero.
    return _zeta(x, q - q.floor()) + x.cos_pi() * (_zeta(x, q.ceil() - q) - _zeta(x, 1 - q))


def _zeta(x: Ball, q: Ball) -> Ball:
    if x < _SERIES_REACH:
        return x.zeta(q)
    # The first terms, and the integral that bounds the rest.
    rest = (q + 99) ** (1 - x) / (x - 1)
    return sum((q + k) ** -x for k in range(100)) + rest.union(arb(0))


def polygamma(a: Ball, x: Ball) -> Ball:
    return x.digamma() if a == 0 else -a.cos_pi() * (a + 1).gamma() * zeta(a + 1, x)


def lbeta(*x: Ball) -> Ball:
    return sum(map(lgamma, x)) - lgamma(sum(x))


def betainc_grad(a: Ball, b: Ball, x: Ball, grad: Ball) -> Ball:
    return grad * ((a - 1) * x.log() + (b - 1) * (-x).log1p() - lbeta(a, b)).exp()
