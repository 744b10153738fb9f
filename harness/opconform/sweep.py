"""One unit of work: expand some recipes, call every target, and judge what comes back."""

import dataclasses
import functools
import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from opconform.errors import TargetError
from opconform.session import Request, Session
from opconform.targets import Target
from opconform_cases import calls as dealing
from opconform_cases.calls import Call
from opconform_cases.dialects import Form
from opconform_cases.judge import Judge
from opconform_cases.op import Op
from opconform_cases.ops import OPS
from opconform_cases.outcomes import Outcome, Raised, Verdict
from opconform_cases.recipes import Recipe
from opconform_cases.stack import Stack

_DRAWS = 12
_RELATIVES = 5

Source = Recipe | Stack
"""Where a stack comes from: a recipe, or a pinned case as it is."""


class Record(NamedTuple):
    """One call and its verdicts."""

    key: tuple[bytes, int, Form]
    """The same for two calls only if they pass the same input the same way."""
    member: int
    verdicts: list[Verdict]
    error: str
    """The type and normalised message, if the call raised."""

    def call(self, op: Op[Any]) -> Call:
        """The call that was made."""
        return Call(self.member, op.all_bindings[self.key[1]], self.key[2])


class Swept(NamedTuple):
    """What one target made of one stack."""

    place: int
    """The stack's place among the unit's sources."""
    dtype: str
    rule: str
    """The rule that the stack's form breaks, if any."""
    weight: int
    digest: str
    """Changes if the inputs, the calls dealt or the names of the op's checks change."""
    records: list[Record]


@dataclasses.dataclass(frozen=True)
class Draw:
    """Recipes yet to be drawn: the `index`th lot of an op's endless, seeded stream."""

    seed: int
    index: int
    max_dim: int

    def recipes(self, op: Op[Any]) -> list[Recipe]:
        """Draw them. Every other one is moved onto the op's grid, until that is used up."""
        key = f"{self.seed}/{op.name}/{self.index}"
        recipes: list[Recipe] = op.recipe.draw(_DRAWS, key, self.max_dim, _RELATIVES)
        grid, each = _grid(op, self.max_dim), _DRAWS * (1 + _RELATIVES) // 2
        points = grid[self.index * each : (self.index + 1) * each]
        for place, point in zip(range(1, len(recipes), 2), points, strict=False):
            recipes[place] = recipes[place].but(point)
        return recipes


@functools.cache
def _grid(op: Op[Any], max_dim: int) -> list[Any]:
    options = op.recipe.options(max_dim)
    points = [p for p in op.grid if all(value in options[name] for name, value in p.items())]
    # Ordered by the golden ratio, so that a short run sees all parts of it.
    order = sorted(range(len(points)), key=lambda index: index * (math.sqrt(5) - 1) / 2 % 1)
    return [points[index] for index in order]


@dataclasses.dataclass(frozen=True)
class Unit:
    """Some stacks of one op, for some targets."""

    op: str
    sources: Draw | Sequence[Source]
    targets: Sequence[Target]
    seconds: float
    """How long a call may take before it counts as hung."""


class Harvest(NamedTuple):
    """The result of a unit."""

    sources: Sequence[Source]
    swept: dict[str, list[Swept] | TargetError]


def expand(op: Op[Any], source: Source) -> tuple[Stack, int]:
    """The stack of a source, and the turn at which its members start on the bindings."""
    return (source, 0) if isinstance(source, Stack) else (op.expand(source), source.seed)


def request(op: Op[Any], stack: Stack, calls: Sequence[Call]) -> Request:
    """What a worker needs to make `calls`."""
    sources = {way: dealing.source(op, stack, *way) for way in {call[1:] for call in calls}}
    options = dealing.options_with_defaults(op, stack)
    return Request(stack.arrays, options, [(call.member, sources[call[1:]]) for call in calls])


@functools.cache
def session_at(folder: Path) -> Session:
    """This process's lasting session with a worker."""
    return Session(folder)


def sweep(unit: Unit) -> Harvest:
    """Do a unit of work."""
    op = OPS[unit.op]
    sources = unit.sources.recipes(op) if isinstance(unit.sources, Draw) else unit.sources
    stacks = [expand(op, source) for source in sources]

    @functools.cache
    def prepared(place: int) -> tuple[Judge, list[bytes]]:
        return Judge(op, stacks[place][0]), stacks[place][0].fingerprints()

    swept: dict[str, list[Swept] | TargetError] = {}
    for target in unit.targets:
        bindings = target.bindings(op)
        dealt = [dealing.deal(op, stack, bindings, turn) for stack, turn in stacks]
        places = [place for place, calls in enumerate(dealt) if calls]
        requests = [request(op, stacks[place][0], dealt[place]) for place in places]
        try:
            results = session_at(target.sweeping).run(requests, unit.seconds, op.name)
        except TargetError as error:
            swept[target.id] = error
            continue
        swept[target.id] = [
            _judged(place, *prepared(place), dealt[place], outcomes)
            for place, outcomes in zip(places, results, strict=True)
        ]
    return Harvest(sources, swept)


def _judged(
    place: int, judge: Judge, prints: list[bytes], calls: list[Call], outcomes: list[Outcome]
) -> Swept:
    ways = [(call.member, call.binding.name, call.form) for call in calls]
    recipe = repr((ways, [check.name for check in judge.op.checks])).encode()
    digest = f"{zlib.crc32(b''.join(prints), zlib.crc32(recipe)):08x}"
    calls = calls[: len(outcomes)]
    index_of = judge.op.all_bindings.index
    records = [
        Record(
            (prints[call.member], index_of(call.binding), call.form),
            call.member,
            verdicts,
            str(outcome) if isinstance(outcome, Raised) else "",
        )
        for call, outcome, verdicts in zip(
            calls, outcomes, judge.judge(calls, outcomes), strict=True
        )
    ]
    rule = judge.broken[0].rule if judge.broken else ""
    return Swept(place, judge.stack.dtype, rule, judge.stack.weight(), digest, records)
