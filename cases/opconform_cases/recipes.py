"""Recipes: the structure of a stack of cases, as a flat record of independent choices.

Every combination of choices is a recipe. That one property gives Hypothesis a strategy, a family
its relatives, the shrinker its candidates, and a stored recipe its validation.
"""

import dataclasses
import functools
import hashlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import msgspec

from opconform_cases import dtypes

DEFAULT_MAX_DIM = 130
LARGEST_MAX_DIM = 1024

_SMALL_SIDES = (1, 2, 3, 4, 2, 3, 4, 5, 6, 7, 8) * 10 + (0,) * 7 + (9, 10, 11, 12, 13, 20, 24, 48)
_BLOCK_SIDES = tuple(2**power + step for power in range(4, 11) for step in (-1, 0, 1))
BLOCK_EDGES = (*(n for n in _BLOCK_SIDES if n < DEFAULT_MAX_DIM), DEFAULT_MAX_DIM)
"""Sides at which kernels change their method. Grids visit each, since draws seldom do."""

BATCH_RANKS = ((), (3,), (2, 3), (2, 2, 2), (2, 2, 1, 3))
"""One batch of each rank, for grids."""

_BATCHES = (
    *((),) * 14,
    *((1,), (2,), (2,), (3,), (3,), (5,), (17,), (67,), (0,)),
    *((1, 1), (2, 1), (2, 2), (2, 3), (3, 2), (2, 0), (17, 17), (33, 32)),
    *(
        (2, 1, 2),
        (1, 3, 2),
        (2, 2, 2),
        (0, 2, 1),
        (2, 1, 1, 2),
        (1, 2, 2, 2),
        (2, 2, 1, 3),
        (2, 1, 0, 2),
    ),
)

# Hypothesis mixes constants from the source of imported modules into its integer draws, so the
# same seed would draw differently in different programs. No source holds a number from here on.
_FAR_FROM_CONSTANTS = 7**19

# The fields that choose only what the entries are.
_OF_ENTRIES = (
    *("kind", "spoil", "scale", "condition", "everywhere", "unread", "values", "rhs", "cotangent"),
    *("a", "b", "x", "rest", "sign", "a_sign", "special"),
)
# A seed's small remainders choose shapes and bindings.
_SAME_REMAINDERS = 4 * math.lcm(*range(1, 17))


def choice(*options: object) -> Any:
    """A field that takes one of `options`, plainest first. Repeat an option to give it weight."""
    return dataclasses.field(default=options[0], metadata={"options": lambda max_dim: options})


def length(*options: int) -> Any:
    """A field for the length of a minor axis, which is one of `options` if `--max-dim` allows."""
    fitting = {"options": lambda max_dim: [n for n in options if n <= max_dim]}
    return dataclasses.field(default=options[0], metadata=fitting)


def side(longest: int = LARGEST_MAX_DIM) -> Any:
    """A field for the length of an axis: mostly small, sometimes around a block size."""

    def options(max_dim: int) -> list[int]:
        sides = (*_SMALL_SIDES, *_BLOCK_SIDES, max_dim)
        return sorted((n for n in sides if n <= min(max_dim, longest)), key=lambda n: n or 1.5)

    return dataclasses.field(default=1, metadata={"options": options, "most": LARGEST_MAX_DIM})


def batch() -> Any:
    """A field for a batch shape of rank 0 to 4, empty ones included."""

    def options(max_dim: int) -> list[tuple[int, ...]]:
        return [shape for shape in _BATCHES if max(shape, default=0) <= max_dim]

    return dataclasses.field(default=(), metadata={"options": options})


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The base of every op's recipe. `seed` fills the values; the other fields are choices."""

    seed: int = 0

    def __post_init__(self) -> None:
        dtypes.load()

    @classmethod
    @functools.cache
    def options(cls, max_dim: int) -> dict[str, Sequence[Any]]:
        """What each field may hold when no axis is longer than `max_dim`."""
        return {f.name: f.metadata["options"](max_dim) for f in dataclasses.fields(cls)[1:]}

    @classmethod
    def draw(cls, count: int, key: str, max_dim: int, relatives: int) -> list[Self]:
        """Have Hypothesis draw `count` recipes, and follow each with its relatives."""
        import hypothesis  # Slow to import, and listing ops does not need it.
        from hypothesis import strategies as st

        fields = cls.options(max_dim)
        start = _FAR_FROM_CONSTANTS
        picks = st.tuples(*(st.integers(start, start + len(o) - 1) for o in fields.values()))
        drawn: list[tuple[int, ...]] = []

        @hypothesis.seed(_seed(key))
        @hypothesis.settings(
            hypothesis.settings.get_profile("default"),
            max_examples=count + 1,
            phases=[hypothesis.Phase.generate],
            database=None,
            deadline=None,
            derandomize=False,
            verbosity=hypothesis.Verbosity.quiet,
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(picks)
        def collect(pick: tuple[int, ...]) -> None:
            drawn.append(pick)

        collect()
        recipes = []
        # The first example is always the plainest one.
        for index, pick in enumerate(drawn[1:] or drawn):
            values = [o[i - start] for o, i in zip(fields.values(), pick, strict=True)]
            recipe = cls(_seed(f"{key}/{index}"), *values)
            recipes += [recipe, *(recipe.relative(n, max_dim) for n in range(relatives))]
        return recipes

    def relative(self, number: int, max_dim: int) -> Self:
        """This recipe with most choices made anew: far cheaper than another Hypothesis example."""
        fields = self.options(max_dim)
        key = f"{self.seed}/{number}"
        noise = hashlib.shake_128(key.encode()).digest(3 * len(fields))
        values = [
            options[(noise[i] << 8 | noise[i + 1]) % len(options)] if noise[i + 2] % 4 else kept
            for i, options, kept in zip(
                range(0, len(noise), 3), fields.values(), self.to_list()[1:], strict=True
            )
        ]
        return type(self)(_seed(key), *values)

    def mutant(self, key: str, max_dim: int) -> Self:
        """This recipe with other values, and up to three choices made anew with no weights."""
        fields = list(self.options(max_dim).items())
        noise = hashlib.shake_128(key.encode()).digest(7)
        changes: dict[str, Any] = {"seed": _seed(key)}
        for place in range(1, 2 + 2 * (noise[0] % 3), 2):
            name, options = fields[noise[place] % len(fields)]
            distinct = list(dict.fromkeys(options))
            changes[name] = distinct[noise[place + 1] % len(distinct)]
        return self.but(changes)

    def sibling(self, number: int) -> Self:
        """This recipe with other entries, in arrays that mostly have the same shapes."""
        other = vars(self.relative(number, DEFAULT_MAX_DIM))
        entries = {name: other[name] for name in _OF_ENTRIES if name in other}
        return self.but(entries | {"seed": self.seed + number * _SAME_REMAINDERS})

    @classmethod
    def each(cls, *names: str) -> list[dict[str, Any]]:
        """Grid points for every combination of some fields' options, other than None."""
        options = [dict.fromkeys(cls.options(DEFAULT_MAX_DIM)[name]) for name in names]
        points = (values for values in itertools.product(*options) if None not in values)
        return [dict(zip(names, values, strict=True)) for values in points]

    @classmethod
    def side_fields(cls) -> list[str]:
        """The names of the fields that `side` made."""
        return [field.name for field in dataclasses.fields(cls) if "most" in field.metadata]

    @classmethod
    def cover(cls) -> list[dict[str, Any]]:
        """Grid points with each option once, and with each flaw on small and on empty input.

        The other fields are drawn, but kept from hiding what the point is there for.
        """
        fields = cls.options(DEFAULT_MAX_DIM)
        sides = cls.side_fields()
        calm: dict[str, Any] = {"flaw": None, "spoil": None, "scale": 0.0}
        calm |= {"batch": (2,), "dtype": "float64"}
        calm = {name: value for name, value in calm.items() if value in fields.get(name, ())}
        calm |= dict(zip(sides, itertools.cycle((3, 4, 2)), strict=False))
        points = [calm | dict.fromkeys(sides, 0) | {"batch": ()}]
        for name, options in fields.items():
            chosen = {"batch": (*BATCH_RANKS, (0,), (17, 17))}.get(name, dict.fromkeys(options))
            for option in (0, 1, 17, 33, 65, 129) if name in sides else chosen:
                points.append(calm | {name: option})
                if option and name == "flaw":
                    points += [points[-1] | {"batch": batch} for batch in ((), (0,))]
        return [{k: v for k, v in point.items() if v in fields.get(k, ())} for point in points]

    def but(self, changes: Mapping[str, Any]) -> Self:
        """This recipe with some fields changed."""
        return dataclasses.replace(self, **changes)

    def plainer(self, name: str) -> Iterator[Self]:
        """This recipe with plainer options for one field: the first few, then ever nearer ones."""
        options = list(dict.fromkeys(self.options(LARGEST_MAX_DIM)[name]))
        value = getattr(self, name)
        place = options.index(value) if value in options else len(options)
        for index in sorted({*range(min(place, 5)), place // 2, place * 3 // 4, place - 1}):
            if 0 <= index < place:
                yield self.but({name: options[index]})

    def to_list(self) -> list[Any]:
        """The fields in order, for storing."""
        return list(vars(self).values())

    @classmethod
    def from_list(cls, values: Sequence[Any]) -> Self:
        """The recipe that `to_list` stored. Raises ValueError if this class cannot hold it."""
        fields = dataclasses.fields(cls)
        named = {f.name: value for f, value in zip(fields, values, strict=True)}
        recipe = msgspec.convert(named, cls)
        for field in fields[1:]:
            value = getattr(recipe, field.name)
            most = field.metadata.get("most")
            if value not in (range(most + 1) if most else cls.options(LARGEST_MAX_DIM)[field.name]):
                raise ValueError(f"{value!r} is no option of {field.name}")
        return recipe


def _seed(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=4).digest())
