"""Arrays of any shape for sums and products, and how two batches go together."""

import dataclasses
import math

import numpy as np

from opconform_cases import recipes
from opconform_cases.dtypes import COMPLEX, HALF, INEXACT, INTEGER, LIMITS, NDArray, cast
from opconform_cases.fill import (
    LIGHT_ENTRIES,
    SPECIAL_ENTRIES,
    Bits,
    Shape,
    fit,
    rescaled,
    scaled,
    special_entry,
)
from opconform_cases.recipes import Recipe, choice

_MEMBERS = 3

PAIRINGS = ("same", "same", "same", "same", "none", "ones", "longer")


@dataclasses.dataclass(frozen=True)
class Operands(Recipe):
    """What every recipe for operands chooses. An op makes its shapes of the batch and the sides."""

    flaw: str | None = choice(None)
    batch: Shape = recipes.batch()
    rows: int = recipes.side()
    inner: int = recipes.side()
    cols: int = recipes.side()
    dtype: str = choice(
        *INEXACT * 4, *HALF, "int32", "int64", "int32", "int64", "int8", "uint8", "int16"
    )
    values: str = choice("integers", "random", "random", "graded", "sparse")
    scale: float = choice(*(0.0,) * 8, 0.3, -0.3, 0.45, -0.45, -0.9)
    """The exponent of the entries, as a share of the dtype's safe range."""
    spoil: str | None = choice(*(None,) * 14, *SPECIAL_ENTRIES)

    def batch_for(self, *core: int) -> Shape:
        """The batch shape, cut down to what is affordable with these last axes."""
        return fit(self.batch, core, 1, LIGHT_ENTRIES)[1]

    def fill(self, **shapes: Shape) -> dict[str, NDArray]:
        """Members for each operand. One entry of one operand is spoilt."""
        bits, entries = Bits(self.seed), sum(map(math.prod, shapes.values()))
        members = 1 if self.flaw else fit((), (entries,), _MEMBERS)[0]
        victim = list(shapes)[self.seed % len(shapes)]
        return {
            name: self._values(bits, (members, *shape), self.spoil if name == victim else None)
            for name, shape in shapes.items()
        }

    def _values(self, bits: Bits, shape: Shape, spoil: str | None) -> NDArray:
        a = bits.signed(shape, self.dtype in COMPLEX)
        a = np.where(bits.integers(shape, 0, 2), 0, a) if self.values == "sparse" else a
        if self.dtype in INTEGER:
            # A product of two wide ones fills the dtype, and so is beyond floating point.
            wide = self.values == "graded"
            a = np.rint(a * (2.0 ** (np.iinfo(self.dtype).bits // 2 - 2) if wide else 3))
            return (abs(a) if self.dtype.startswith("u") else a).astype(self.dtype)
        if self.values == "integers":
            a = np.rint(scaled(a, 9.0)) + 0.0
        elif self.values == "graded":
            a = scaled(a, np.ldexp(1.0, bits.integers(shape, -LIMITS[self.dtype].nmant // 2, 0)))
        a = rescaled(a, self.scale, self.dtype, tuple(range(1, len(shape))))
        if spoil and a.size:
            flat, members = a.reshape(len(a), -1), np.arange(len(a))
            flat[members, bits.integers((len(a),), 0, flat.shape[1] - 1)] = special_entry(
                self.dtype, spoil
            )
        return cast(a, self.dtype)


def paired(batch: Shape, pairing: str, flaw: str | None) -> Shape:
    """A batch shape that broadcasts with `batch` in one of PAIRINGS, or breaks the rule "batch"."""
    if flaw == "batch":
        return (*batch[:-1], batch[-1] + 2 if batch else 2)
    ones = tuple(n if axis % 2 else 1 for axis, n in enumerate(batch))
    return {"same": batch, "none": (), "ones": ones, "longer": (2, *ones)}[pairing]


def flawed(shape: Shape, flaw: str | None) -> Shape:
    """`shape`, unless a flaw takes its axes."""
    shapes: dict[str | None, Shape] = {"vector": shape[-1:], "scalar": ()}
    return shapes.get(flaw, shape)
