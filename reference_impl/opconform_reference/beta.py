"""The regularised incomplete beta function.

A continued fraction gives either tail in a fixed number of terms, but only from a few standard
deviations out. Nearer the middle, the fraction is taken at that edge of the lower tail, and the
density is integrated from there to x. In log-odds the density is smooth and log-concave for every a
and b, so one Gauss-Legendre rule serves from 1e-300 to 1e300, and all terms are positive.
"""

import functools
import itertools
import math

from opconform_reference import backend
from opconform_reference.backend import Array
from opconform_reference.beta_density import Point, descent, locate, peak
from opconform_reference.pointwise import pointwise
from opconform_reference.rules import Shape, broken, require

# The fraction is slowest at a tail's edge for large a and b, where 40 terms leave 1e-14.
_TERMS = 48
_NODES = 24
_FIRST_PANEL = 6.0


def betainc_shape(a: Shape, b: Shape, x: Shape) -> Shape:
    """The shape of `betainc`'s answer. Scalars broadcast; all other shapes must be equal."""
    shaped = {name: shape for name, shape in (("a", a), ("b", b), ("x", x)) if shape}
    require(
        broken(f"shapes_{one}_{other}", **{one: list(shaped[one]), other: list(shaped[other])})
        for one, other in itertools.combinations(shaped, 2)
        if shaped[one] != shaped[other]
    )
    return next(iter(shaped.values()), ())


def betainc(a: Array, b: Array, x: Array) -> Array:
    """I_x(a, b), the distribution function of Beta(a, b).

    It is NaN for a negative a or b and for x outside [0, 1]. Where a or b is 0 or infinite it is
    the limit, if there is one.

    >>> round(float(betainc(1e8, 1e8, 0.5)), 14)
    0.5
    """
    return pointwise(_whole_domain, a, b, x, shape_of=betainc_shape)


def _whole_domain(a: Array, b: Array, x: Array) -> Array:
    xp = backend.namespace(x)
    all_at_zero, all_at_one = (a == 0) | (b == math.inf), (b == 0) | (a == math.inf)
    defined = (a >= 0) & (b >= 0) & (x >= 0) & (x <= 1) & ~(all_at_zero & all_at_one)
    inside = defined & ~all_at_zero & ~all_at_one & (x > 0) & (x < 1)
    limit = xp.astype((x == 1) | (all_at_zero & (x > 0)), x.dtype)
    # When both are this large or this small, only their ratio matters, so bring them into range.
    scale = xp.where(a + b == math.inf, 0.5, xp.where(a + b < 2.0**-500, 2.0**200, xp.ones_like(x)))
    a, b, x = (xp.where(inside, v, 0.5) for v in (a * scale, b * scale, x))
    value = lower_tail(a, b, locate(a, b, x))
    return xp.where(inside, value, xp.where(defined, limit, math.nan))


def lower_tail(a: Array, b: Array, at: Point) -> Array:
    """`betainc` for double-precision vectors inside its domain."""
    xp = backend.namespace(a)
    height, edge = peak(a, b), _tail_edge(a, b)
    lower = at.gap >= edge.gap
    # For b < 1 the answer can be small even there, and 1 - (upper tail) would cancel.
    upper = ~lower & (b >= 1) & (-at.gap >= _tail_edge(b, a).gap)
    middle = ~lower & ~upper
    choices = zip(at, at.mirrored(), edge, strict=True)
    start = Point(*(xp.where(lower, own, xp.where(upper, far, near)) for own, far, near in choices))
    first, second = xp.where(upper, b, a), xp.where(upper, a, b)
    depth, odds = descent(first, second, start)
    # Two half steps, because the product may be in range where exp(-depth) is not.
    root = xp.exp(-depth / 2)
    tail = xp.where(root > 0, _fraction(first, second, start, height) * root * root, 0.0)
    value = xp.where(upper, 1 - tail, tail)
    if xp.any(middle):
        a, b = a[middle], b[middle]
        end = descent(a, b, Point(*(field[middle] for field in at)))[1]
        value[middle] = value[middle] + height[middle] * _bridge(a, b, odds[middle], end)
    return xp.minimum(value, 1.0)


def _tail_edge(a: Array, b: Array) -> Point:
    """The largest x at which the continued fraction is trusted to converge in `_TERMS` terms."""
    xp = backend.namespace(a)
    total = a + b
    deviations = 3 * xp.sqrt(a * (b / total)) + 4
    halfway = 0.5 * ((a + 1) / (total + 1))
    gap = xp.minimum(deviations, a - total * halfway)
    is_halfway = gap < deviations
    x = xp.where(is_halfway, halfway, (a - gap) / total)
    return Point(x, xp.where(is_halfway, 1 - halfway, (b + gap) / total), gap)


def _fraction(a: Array, b: Array, at: Point, height: Array) -> Array:
    """`height` times I_x(a, b) B(a, b) / (x^a (1-x)^b).

    This is the even part of the usual fraction, written in terms of the gap so that nothing cancels
    (DiDonato and Morris, ACM TOMS 18, 1992), and summed from its last term.
    """
    xp = backend.namespace(a)
    n = xp.arange(1, _TERMS + 1, dtype=a.dtype, device=backend.device_of(a))[:, None]
    odd = a + (2 * n - 1)
    shared = n * ((b - n) * at.x / odd)
    numerators = (a + b + (n - 1)) * at.x * ((a + (n - 1)) / odd)
    denominators = n + shared + (a + n) / (odd + 2) * (at.gap + 1 + n * (1 + at.y))
    rest = denominators[-1, :]
    for i in range(_TERMS - 1, 0, -1):
        rest = denominators[i - 1, :] + numerators[i, :] * (shared[i, :] / rest)
    # The leading term is proportional to a. Dividing that out keeps a tiny a in range.
    lead = (at.gap + 1) / (a + 1) + (a + b) * at.x / (a + 1) * (shared[0, :] / rest)
    return height / a / lead


def _bridge(a: Array, b: Array, start: Array, end: Array) -> Array:
    """The integral of the density over its peak value, between two log-odds taken from the peak."""
    xp = backend.namespace(a)
    rule = xp.asarray(_gauss_legendre(), dtype=a.dtype, device=backend.device_of(a))
    nodes, weights = rule[:, :1], rule[:, 1:]
    # A long bridge bends only near its start.
    first = xp.minimum((end - start) / 2, _FIRST_PANEL)
    second = (end - start) - first
    odds = xp.concat([start + first * nodes, end - second * nodes])
    # Written with exp(-|odds|), so that nothing overflows.
    rising, loss = odds < 0, xp.expm1(-xp.abs(odds))
    shrunk = xp.exp(-xp.abs(odds) / 2)
    left, right = xp.where(rising, a * shrunk * shrunk, a), xp.where(rising, b, b * shrunk * shrunk)
    x, y = left / (left + right), right / (left + right)
    density = xp.exp(-descent(a, b, Point(x, y, xp.where(rising, -a * y, b * x) * loss))[0])
    return xp.sum(weights * (first * density[:_NODES, :] + second * density[_NODES:, :]), axis=0)


@functools.cache
def _gauss_legendre() -> list[tuple[float, float]]:
    """Nodes and weights on [0, 1], by Newton's method on the Legendre polynomial."""
    rule = []
    for i in range(_NODES):
        z = math.cos(math.pi * (i + 0.75) / (_NODES + 0.5))
        for _ in range(6):
            before, value = 1.0, z
            for n in range(2, _NODES + 1):
                before, value = value, ((2 * n - 1) * z * value - (n - 1) * before) / n
            slope = _NODES * (before - z * value) / ((1 - z) * (1 + z))
            z -= value / slope
        rule.append(((1 - z) / 2, 1 / ((1 - z) * (1 + z) * slope * slope)))
    return rule
