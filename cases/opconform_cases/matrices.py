"""Square matrices by class, for factorisations and what is built on them."""

import dataclasses
import math

import numpy as np

from opconform_cases import recipes
from opconform_cases.dtypes import COMPLEX, INEXACT, LIMITS, NDArray, cast
from opconform_cases.fill import Bits, Shape, exact_product, fit, scaled
from opconform_cases.recipes import Recipe, choice

_MEMBERS = 16


@dataclasses.dataclass(frozen=True)
class Square(Recipe):
    """What every recipe for square matrices chooses."""

    flaw: str | None = choice(*(None,) * 28, "wide", "tall", "vector", "scalar")
    batch: Shape = recipes.batch()
    side: int = recipes.side()
    dtype: str = choice(*INEXACT * 10, "float16", "float16", "bfloat16")
    scale: float = choice(*(0.0,) * 10, 0.2, -0.2, 0.6, -0.6, 0.9, -0.9, 1.0, -1.0, -1.15)
    """The exponent of the entries, as a share of the dtype's safe range."""
    condition: float = choice(0.1, 0.3, 0.5, 0.7, 1.1)
    """The share of the dtype's digits that a "conditioned" matrix costs."""
    everywhere: bool = choice(False, False, True)
    """Whether all matrices of a batch are spoilt, or only one."""


@dataclasses.dataclass(frozen=True)
class General(Square):
    """Matrices with no structure."""

    kind: str = choice(
        *("integers", "random", "random", "random", "conditioned", "conditioned", "graded"),
        *("ties", "permutation", "triangular", "dominant", "growth"),
    )
    spoil: str | None = choice(
        *(None,) * 20,
        *("zero row", "zero column", "repeated row", "subnormal column"),
        *("nan", "infinity", "-0", "subnormal"),
    )


@dataclasses.dataclass(frozen=True)
class Hermitian(Square):
    """Hermitian matrices, positive definite unless spoilt."""

    kind: str = choice(
        *("integers", "random", "random", "random", "conditioned", "conditioned", "graded"),
        *("diagonal", "banded"),
    )
    spoil: str | None = choice(
        *(None,) * 20,
        *("indefinite", "indefinite", "negative entry", "zero row"),
        *("nan", "infinity", "-0", "subnormal"),
    )
    unread: str | None = choice(None, None, None, "zeros", "numbers", "nan")
    """What replaces the triangle that the op must not read."""


class _Builder:
    """Builds the matrices of one stack in double precision, with the batch axes flattened."""

    def __init__(self, recipe: Square) -> None:
        self.recipe, self.bits, self.n = recipe, Bits(recipe.seed), recipe.side
        self.members, self.batch = fit(recipe.batch, (self.n, self.n), _MEMBERS)
        self.shape = (self.members * math.prod(self.batch), self.n, self.n)
        self.is_complex = recipe.dtype in COMPLEX
        self.limits = LIMITS.get(recipe.dtype, LIMITS["float16"])
        self.identity = np.eye(self.n)

    def random(self) -> NDArray:
        return self.bits.signed(self.shape, self.is_complex)

    def rounded(self, reach: float) -> NDArray:
        return np.asarray(np.rint(scaled(self.random(), reach)) + 0.0)

    def grades(self) -> NDArray:
        """Powers of two for scaling rows, spanning about half the dtype's digits."""
        return np.asarray(
            np.ldexp(1.0, self.bits.integers((*self.shape[:2], 1), -self.limits.nmant // 2, 0))
        )

    def reflection(self) -> NDArray:
        v = np.rint(scaled(self.bits.signed((*self.shape[:2], 1), self.is_complex), 99.0))
        v[:, 0] += 100
        return self.identity - scaled(v @ _adjoint(v), 2 / (_adjoint(v) @ v).real)

    def unitary(self) -> NDArray:
        """Unitary to about 1e-6, which moves no singular value by more than that share of it."""
        return exact_product(self.reflection(), self.reflection())

    def conditioned(self, left: NDArray, right: NDArray) -> NDArray:
        """`left @ diag(s) @ right`, for singular values s on three levels."""
        lost = round(self.recipe.condition * self.limits.nmant)
        first, last = max(1, self.n // 3), max(1, self.n - max(1, self.n // 3))
        a = exact_product(left[..., :first], right[:, :first])
        for level, part in ((lost // 2, slice(first, last)), (lost, slice(last, None))):
            a += scaled(exact_product(left[..., part], right[:, part]), 2.0**-level)
        return a

    def victims(self) -> tuple[NDArray, NDArray, NDArray]:
        """The matrices to spoil, and two indices for each, the first no smaller than the second."""
        each = self.shape[0] // self.members
        chosen = np.arange(self.members) * each + self.bits.integers((self.members,), 0, each - 1)
        which = np.arange(self.shape[0]) if self.recipe.everywhere else chosen
        one, other = self.bits.integers((2, len(which)), 0, self.n - 1)
        return which, np.maximum(one, other), np.minimum(one, other)

    def rescaled(self, a: NDArray) -> NDArray:
        """Move `a` toward underflow, or toward overflow with room left for its factors."""
        if not self.recipe.scale:
            return a
        size = np.maximum(abs(a.real), abs(a.imag)).max(axis=(1, 2), keepdims=True)
        reach = self.limits.maxexp - 9 if self.recipe.scale > 0 else -self.limits.minexp - 9
        a = scaled(a, np.ldexp(1.0, -np.frexp(size)[1]))
        half = round(self.recipe.scale * reach) // 2
        return scaled(scaled(a, 2.0**half), 2.0**half)

    def special(self, name: str) -> float:
        return {
            "nan": math.nan,
            "infinity": math.inf,
            "-0": -0.0,
            "subnormal": float(self.limits.tiny) / 4,
        }[name]

    def finish(self, a: NDArray) -> NDArray:
        """Cast, restore the batch axes, and break the shape if the recipe says so."""
        if self.recipe.dtype not in LIMITS:
            a = np.clip(np.nan_to_num(a), -1000, 1000)
        a = cast(a, self.recipe.dtype).reshape(self.members, *self.batch, self.n, self.n)
        if self.recipe.flaw in ("wide", "tall"):
            axis = -1 if self.recipe.flaw == "wide" else -2
            edge = list(a[:1].shape)
            edge[axis] = 1
            return np.concatenate([a[:1], np.ones(edge, a.dtype)], axis)
        if self.recipe.flaw:
            return np.ones((1, self.n) if self.recipe.flaw == "vector" else (1,), a.dtype)
        return a


def general(recipe: General) -> NDArray:
    """The members of a stack of general matrices."""
    build = _Builder(recipe)
    if 0 in build.shape:
        return build.finish(np.zeros(build.shape))
    a = _general_kind(build, recipe.kind)
    # A growth matrix is left alone, since its factors need the room above it.
    a = a if recipe.kind == "growth" else build.rescaled(a)
    if recipe.spoil:
        which, i, j = build.victims()
        if recipe.spoil == "zero row":
            a[which, i] = 0
        elif recipe.spoil == "zero column":
            a[which, :, i] = 0
        elif recipe.spoil == "subnormal column":
            column = build.bits.signed((len(which), build.n))
            a[which, :, i] = column * build.special("subnormal")
        elif recipe.spoil == "repeated row":
            a[which, i] = a[which, j]
        else:
            flip = build.bits.integers(which.shape, 0, 1)
            a[which, np.where(flip, i, j), np.where(flip, j, i)] = build.special(recipe.spoil)
    return build.finish(a)


def _general_kind(build: _Builder, kind: str) -> NDArray:
    n, identity = build.n, build.identity
    if kind == "integers":
        return build.rounded(9.0)
    if kind == "ties":
        return (
            np.where(build.bits.integers(build.shape, 0, 1), 1.0, -1.0)
            * (np.where(build.bits.integers(build.shape, 0, 1), 1, 1j) if build.is_complex else 1)
            + 0.0
        )
    if kind == "conditioned":
        return build.conditioned(build.unitary(), build.unitary())
    a = build.random()
    if kind == "graded":
        return scaled(a, build.grades() * _adjoint(build.grades()))
    if kind == "dominant":
        return np.asarray(a + 2 * n * identity)
    if kind == "growth":
        # Wilkinson's matrix, whose last column doubles at each step, for as long as that fits.
        steps = np.arange(n) >= n - min(40, build.limits.maxexp // 2)
        last = np.arange(n) == n - 1
        return np.where(last, scaled(a, 0.25) + 1, identity - np.tri(n, k=-1) * steps)
    if kind in ("permutation", "triangular"):
        kept = np.tri(n, dtype=bool).T if kind == "triangular" else identity > 0
        a = np.where(kept, a + 2 * identity, 0)
        order = np.argsort(build.bits.raw(build.shape[:2]), kind="stable")
        return np.take_along_axis(a, order[..., None], axis=1)
    return a


def hermitian(recipe: Hermitian, upper: bool = False) -> NDArray:
    """The members of a stack of Hermitian matrices, of which `upper` tells the triangle to read."""
    build = _Builder(recipe)
    if 0 in build.shape:
        return build.finish(np.zeros(build.shape))
    a = build.rescaled(_hermitian_kind(build, recipe.kind))
    if recipe.spoil:
        which, i, j = build.victims()
        if recipe.spoil == "indefinite":
            # Its diagonal stays positive, so only the arithmetic can tell.
            too_large = a[which, i, i].real + a[which, j, j].real
            a[which, i, j] = a[which, j, i] = np.where(i == j, -too_large, too_large)
        elif recipe.spoil == "negative entry":
            a[which, i, i] = -a[which, i, i].real
        elif recipe.spoil == "zero row":
            a[which, i] = a[which, :, i] = 0
        else:
            a[which, i, j] = a[which, j, i] = build.special(recipe.spoil)
    if recipe.unread:
        filling = {"zeros": 0.0, "nan": math.nan}.get(recipe.unread)
        junk = build.rounded(99.0) if filling is None else filling
        read = np.tri(build.n, dtype=bool)
        a = np.where(read.T if upper else read, a, junk)
    return build.finish(a)


def _hermitian_kind(build: _Builder, kind: str) -> NDArray:
    n, identity = build.n, build.identity
    if kind == "conditioned":
        q = build.unitary()
        return build.conditioned(q, _adjoint(q))
    if kind == "integers":
        x = build.rounded(2.0)
        return np.asarray(x @ _adjoint(x) + identity + 0.0)
    x = build.random()
    if kind in ("diagonal", "banded"):
        near = abs(np.arange(n) - np.arange(n)[:, None]) <= (kind == "banded")
        return np.where(near, x + _adjoint(x) + 9 * identity, 0)
    # The last factor fills the low bits, which the exact product leaves zero.
    a = exact_product(x, _adjoint(x)) + identity * (n / 8)
    a = scaled(a, 1 + build.bits.uniform((build.shape[0], 1, 1)))
    grades = build.grades() if kind == "graded" else None
    return a if grades is None else scaled(a, grades * _adjoint(grades))


def _adjoint(a: NDArray) -> NDArray:
    return a.conj().swapaxes(-1, -2)


def scale_class(matrices: NDArray) -> str:
    """Name what is unusual about the range of `matrices`, if anything."""
    if matrices.dtype.name not in LIMITS:
        return ""
    sizes = abs(matrices.astype(np.complex128))
    if not np.isfinite(sizes).all():
        return "NaN or infinite entries"
    limits, sizes = LIMITS[matrices.dtype.name], sizes[sizes > 0]
    # Here the square of an entry, or of a pivot left after cancellation, is out of range.
    low, high = math.sqrt(limits.tiny) / math.sqrt(limits.eps), math.sqrt(limits.max) / 256
    extreme = limits.bits > 16 and sizes.size and (sizes.min() < low or sizes.max() > high)
    return "very large or small entries" if extreme else ""


def grid(recipe: type[Square]) -> list[dict[str, object]]:
    """Every flaw, spoiling, batch and block edge, in every dtype."""
    plain: dict[str, object] = {"flaw": None, "spoil": None, "scale": 0.0, "kind": "random"}
    points = [plain | {"side": n} for n in recipes.BLOCK_EDGES]
    points += [*recipe.each("flaw"), *({"flaw": None} | point for point in recipe.each("spoil"))]
    # With nothing to compute, a kernel may return before it has looked at the shape.
    empty = [point | {"batch": (0,)} for point in recipe.each("flaw")]
    points += [plain | {"side": 3} | point for point in recipe.each("batch")]
    largest = plain | {"side": recipes.DEFAULT_MAX_DIM, "batch": (5,), "dtype": "float32"}
    return [largest, *(point | {"dtype": dtype} for point in points + empty for dtype in INEXACT)]
