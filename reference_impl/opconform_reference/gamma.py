"""The regularised incomplete gamma functions, and the logarithm of the beta function.

The series and fractions in common use give up after a fixed number of terms, which is too few for
a large `a`. P(a, x) is the limit of I_{x/b}(a, b) for growing b, so here `betainc`'s method is used
with a b so large that the difference is below rounding.
"""

import functools
import math

from opconform_reference import backend
from opconform_reference.backend import Array
from opconform_reference.beta import lower_tail
from opconform_reference.beta_density import Point, peak
from opconform_reference.pointwise import pointwise
from opconform_reference.rules import RuleError, Shape, broken
from opconform_reference.shapes import require_rank
from opconform_reference.special import lgamma
from opconform_reference.work import Work

# Below this x, P is proportional to x^a, and below this a, Q is proportional to a.
_NEAR_ZERO = 2.0**-66
# Above this, the whole rise from 0 to 1 lies between two neighbouring numbers.
_STEP = 2.0**200


def igamma(a: Array, x: Array) -> Array:
    """P(a, x), the distribution function of Gamma(a). NaN for a negative argument.

    Where an argument is 0 or infinite it is the limit, if there is one.

    >>> round(float(igamma(5e6, 5e6)), 8)
    0.50005947
    """
    return pointwise(functools.partial(_incomplete, upper=False), a, x)


def igammac(a: Array, x: Array) -> Array:
    """`1 - igamma(a, x)`, without the cancellation."""
    return pointwise(functools.partial(_incomplete, upper=True), a, x)


def _incomplete(a: Array, x: Array, *, upper: bool) -> Array:
    xp = backend.namespace(a)
    inside = (xp.minimum(a, x) > 0) & (xp.maximum(a, x) < _STEP)
    defined = (a >= 0) & (x >= 0) & ~((a == x) & ((a == 0) | (a == math.inf)))
    limit = (1 + xp.sign(a - x if upper else x - a)) / 2
    a, x = xp.where(inside, a, 1.0), xp.where(inside, x, 1.0)
    a, share = xp.clip(a, _NEAR_ZERO, None), xp.clip(a / _NEAR_ZERO, None, 1.0)
    start = xp.clip(x, _NEAR_ZERO, None)
    b = 2.0 ** (66 + 2 * xp.ceil(xp.log2(xp.clip(xp.maximum(a, x), 1.0, None))))
    at, ratio = Point(start / b, xp.ones_like(a), a - start), x / start
    # Q is taken from its own tail unless x^a shows that P is the smaller.
    of_q = (x**a > 0.5) & upper
    point = Point(*(xp.where(of_q, *pair) for pair in zip(at.mirrored(), at, strict=True)))
    tail = lower_tail(xp.where(of_q, b, a), xp.where(of_q, a, b), point)
    p, q = tail * ratio**a, share * (tail - (1 - tail) * xp.expm1(a * xp.log(ratio)))
    value = xp.where(of_q, q, 1 - p) if upper else p
    return xp.where(inside, value, xp.where(defined, limit, math.nan))


def lbeta_shape(x: Array) -> Shape:
    """The shape of `lbeta`'s answer."""
    require_rank(1, x)
    return tuple(x.shape[:-1])


@backend.quietly()
def lbeta(x: Array) -> Array:
    """log |Γ(x₁) ... Γ(xₙ) / Γ(x₁ + ... + xₙ)| along the last axis.

    >>> round(float(lbeta([1e20, 1.0])), 6)
    -46.051702
    """
    work = Work(x)
    xp, (x,) = work.xp, work.arrays
    lbeta_shape(x)
    if backend.is_complex(x):
        raise RuleError(broken("real", dtype=backend.dtype_name(work.dtype)))
    plain = xp.sum(lgamma(x), axis=-1) - lgamma(xp.sum(x, axis=-1))
    if 0 in x.shape:
        return work.answer(plain)
    # That cancels for large arguments. B(a, b, c) is B(a, b) B(a + b, c), and each pair need not.
    sums = xp.cumulative_sum(x, axis=-1)
    paired = xp.sum(_log_beta(sums[..., :-1], x[..., 1:]), axis=-1)
    return work.answer(xp.where(xp.all((x > 0) & (sums < math.inf), axis=-1), paired, plain))


def _log_beta(a: Array, b: Array) -> Array:
    xp = backend.namespace(a)
    small, large = xp.minimum(a, b), xp.maximum(a, b)
    ratio = small / large
    log_ratio = xp.where(ratio > 1e-300, xp.log(ratio), xp.log(small) - xp.log(large))
    spread = xp.where(ratio > 1e-300, (small + large) * xp.log1p(ratio), small)
    return small * log_ratio - spread - xp.log(peak(a, b))
