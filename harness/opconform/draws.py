"""The endless, seeded stream of an op's recipes, in lots."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

from opconform_cases.op import Op
from opconform_cases.recipes import Recipe

LOT = 72
SHARING = 4
"""How many of the later lots come from one run of Hypothesis."""

_DRAWS = 12
_EARLY_LOTS = 24
_GRID_POINTS = LOT * 2 // 3


@dataclasses.dataclass(frozen=True)
class Draw:
    """Recipes yet to be drawn: the `index`th lot of the stream."""

    seed: int
    index: int
    max_dim: int
    part: tuple[int, int] = (0, 1)
    """Which part of the lot, of how many."""
    sitting: int = 0
    """How often its campaign has been resumed. No two sittings share a recipe."""
    parents: Sequence[Recipe] = ()
    """Recipes that have led somewhere new. If there are any, a third of the lot are mutants."""

    def recipes(self, op: Op[Any]) -> list[Recipe]:
        """Draw them. Two in three are moved onto the op's grid, until that is used up."""
        stream = f"{self.seed}{f'+{self.sitting}' * bool(self.sitting)}/{op.name}"
        lots = 1 if self.index < _EARLY_LOTS else SHARING
        place = self.index % lots
        recipes = _drawn(op, f"{stream}/{self.index - place}", self.max_dim, lots)[place::lots]
        places = [place for place in range(len(recipes)) if place % 3]
        points = _grid(op, self.max_dim)[self.index * _GRID_POINTS :]
        for place, point in zip(places, points, strict=False):
            recipes[place] = recipes[place].but(point)
        for place in range(0, len(recipes), 3) if self.parents else ():
            # Every other mutant comes from a fresh recipe, and so brings rare options together.
            own = recipes[place]
            parent = self.parents[own.seed % len(self.parents)] if place % 2 else own
            recipes[place] = parent.mutant(f"{stream}/{self.index}/{place}/m", self.max_dim)
        size = -(-len(recipes) // self.part[1])
        return recipes[self.part[0] * size :][:size]


@functools.lru_cache(maxsize=1)
def _drawn(op: Op[Any], key: str, max_dim: int, lots: int) -> list[Recipe]:
    recipes: list[Recipe] = op.recipe.draw(_DRAWS, key, max_dim, LOT * lots // _DRAWS - 1)
    return recipes


@functools.cache
def _grid(op: Op[Any], max_dim: int) -> list[Any]:
    options = op.recipe.options(max_dim)
    points = [p for p in op.points if all(value in options[name] for name, value in p.items())]

    def place(index: int) -> float:
        """By the golden ratio, so that a short run sees all parts of it. Flaws come early."""
        return index * (math.sqrt(5) - 1) / 2 % 1 / (6 if points[index].get("flaw") else 1)

    return [points[index] for index in sorted(range(len(points)), key=place)]
