"""One unit of work: expand some recipes, call every target, and judge what comes back."""

import collections
import dataclasses
import functools
import math
import zlib
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from opconform.errors import TargetError
from opconform.session import GLANCE, Request, Session, Worker
from opconform.targets import Target
from opconform_cases.calls import Call, deal
from opconform_cases.devices import HOST, Device, gpu
from opconform_cases.dialects import Form
from opconform_cases.judge import Judge
from opconform_cases.op import Op
from opconform_cases.ops import OPS
from opconform_cases.outcomes import Outcome, Raised, Returned, Verdict
from opconform_cases.recipes import Recipe
from opconform_cases.sources import options_with_defaults, source_of
from opconform_cases.stack import Stack

_DRAWS = 12
_RELATIVES = 5
_GRID_POINTS = _DRAWS * (1 + _RELATIVES) * 2 // 3
_MOST_REMEMBERED = 100_000
_SESSIONS: dict[Worker, dict[str, Session]] = collections.defaultdict(dict)

OPS_AT_ONCE = 4
"""How many ops a job can take turns at without starting new children."""

Source = Recipe | Stack
"""Where a stack comes from: a recipe, or a pinned case as it is."""

Key = tuple[bytes, int, Form]
"""An input's fingerprint, a binding's place in its op, and a form: what makes a call distinct."""


class Record(NamedTuple):
    """One call and its verdicts."""

    key: Key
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
    part: tuple[int, int] = (0, 1)
    """Which part of the lot, of how many."""

    def recipes(self, op: Op[Any]) -> list[Recipe]:
        """Draw them. Two in three are moved onto the op's grid, until that is used up."""
        key = f"{self.seed}/{op.name}/{self.index}"
        recipes: list[Recipe] = op.recipe.draw(_DRAWS, key, self.max_dim, _RELATIVES)
        places = [place for place in range(len(recipes)) if place % 3]
        points = _grid(op, self.max_dim)[self.index * _GRID_POINTS :]
        for place, point in zip(places, points, strict=False):
            recipes[place] = recipes[place].but(point)
        size = -(-len(recipes) // self.part[1])
        return recipes[self.part[0] * size :][:size]


@functools.cache
def _grid(op: Op[Any], max_dim: int) -> list[Any]:
    options = op.recipe.options(max_dim)
    points = [p for p in op.points if all(value in options[name] for name, value in p.items())]

    def place(index: int) -> float:
        """By the golden ratio, so that a short run sees all parts of it. Flaws come early."""
        return index * (math.sqrt(5) - 1) / 2 % 1 / (6 if points[index].get("flaw") else 1)

    return [points[index] for index in sorted(range(len(points)), key=place)]


@dataclasses.dataclass(frozen=True)
class Unit:
    """Some stacks of one op, for some targets."""

    op: str
    sources: Draw | Sequence[Source]
    targets: Sequence[Target]
    seconds: float
    """How long a call may take before it counts as hung."""
    on_gpu: bool = False
    """Whether the reference runs there."""
    hanging: Collection[str] = ()
    """The ids of the targets on which some job has already waited a hang of this op out."""


class Harvest(NamedTuple):
    """What one target made of a unit."""

    sources: Sequence[Source]
    swept: list[Swept]


def expand(op: Op[Any], source: Source) -> tuple[Stack, int | None]:
    """The stack of a source, and the turn at which its members start on the bindings."""
    return (source, None) if isinstance(source, Stack) else (op.expand(source), source.seed)


def request(op: Op[Any], stack: Stack, calls: Sequence[Call]) -> Request:
    """What a worker needs to make `calls`."""
    sources = {way: source_of(op, stack, *way) for way in {call[1:] for call in calls}}
    options = options_with_defaults(op, stack)
    straying = {call.binding.corrupts for call in calls}
    alone = any(corrupts and corrupts(op.complete(stack)) for corrupts in straying)
    return Request(stack.arrays, options, [(c.member, sources[c[1:]]) for c in calls], alone)


def session_at(worker: Worker, op: str) -> Session:
    """This process's lasting session for one op. Only the latest few keep their children.

    No child serves two ops, so memory that one has corrupted is never blamed on another.
    """
    sessions = _SESSIONS[worker]
    sessions[op] = sessions.pop(op) if op in sessions else Session(worker)
    for session in list(sessions.values())[:-OPS_AT_ONCE]:
        session.close()
    return sessions[op]


class Prepared:
    """One stack, with what all targets can share."""

    def __init__(self, op: Op[Any], source: Source, device: Device) -> None:
        self.op, self.source, self._device = op, source, device
        self.stack, self.turn = expand(op, source)

    def siblings(self) -> list["Prepared"]:
        """Further stacks that can use this one's compilation."""
        if isinstance(self.source, Stack) or not self.judge.is_plain:
            return []
        recipes = map(self.source.sibling, range(1, self.op.stacks_per_compilation))
        return [Prepared(self.op, recipe, self._device) for recipe in recipes]

    @functools.cached_property
    def judge(self) -> Judge:
        return Judge(self.op, self.stack)

    @functools.cached_property
    def prints(self) -> list[bytes]:
        return self.stack.fingerprints()

    @functools.cached_property
    def _device_judge(self) -> Judge:
        return Judge(self.op, self.stack, self._device)

    def verdicts(self, calls: Sequence[Call], outcomes: Sequence[Outcome]) -> list[list[Verdict]]:
        """A device may only pass answers that are clearly right, so it never changes a verdict."""
        if self._device is not HOST and all(isinstance(o, Returned) for o in outcomes):
            verdicts = self._device_judge.judge(calls, outcomes)
            if not any(verdicts):
                return verdicts
        return self.judge.judge(calls, outcomes)

    def keys(self, calls: Sequence[Call]) -> list[Key]:
        index_of = self.op.all_bindings.index
        return [(self.prints[call.member], index_of(call.binding), call.form) for call in calls]

    def swept(self, place: int, calls: Sequence[Call], records: list[Record]) -> Swept:
        ways = [(call.member, call.binding.name, call.form) for call in calls]
        layout = repr((ways, [check.name for check in self.op.checks])).encode()
        digest = f"{zlib.crc32(b''.join(self.prints), zlib.crc32(layout)):08x}"
        rule = self.judge.broken[0].rule if self.judge.broken else ""
        return Swept(place, self.stack.dtype, rule, self.stack.weight(), digest, records)


def sweep(unit: Unit) -> dict[str, Harvest | TargetError]:
    """Do a unit of work. Returns the result of each target, by its id."""
    op, device = OPS[unit.op], gpu() if unit.on_gpu else HOST
    sources = unit.sources.recipes(op) if isinstance(unit.sources, Draw) else unit.sources
    shared = [Prepared(op, source, device) for source in sources]
    harvests: dict[str, Harvest | TargetError] = {}
    for target in unit.targets:
        stacks = shared
        if isinstance(unit.sources, Draw) and target.spec.mode == "xla":
            stacks = [each for one in shared for each in (one, *one.siblings())]
        try:
            seconds = GLANCE if target.id in unit.hanging else unit.seconds
            swept = _sweep_target(op, stacks, target, seconds)
            harvests[target.id] = Harvest([one.source for one in stacks], swept)
        except TargetError as error:
            harvests[target.id] = error
    return harvests


def _sweep_target(
    op: Op[Any], stacks: Sequence[Prepared], target: Target, seconds: float
) -> list[Swept]:
    bindings, memory = target.bindings(op), _remembered(target.worker(op), op)
    swept, work = [], []
    for place, one in enumerate(stacks):
        if calls := deal(op, one.stack, bindings, one.turn):
            keys = one.keys(calls)
            if all(key in memory for key in keys):
                swept.append(one.swept(place, calls, [memory[key] for key in keys]))
            else:
                work.append((place, one, calls, keys))
    requests = [request(op, one.stack, calls) for _, one, calls, _ in work]
    results = session_at(target.worker(op), op.name).run(requests, seconds, op.name)
    for (place, one, calls, keys), outcomes in zip(work, results, strict=True):
        verdicts = one.verdicts(calls[: len(outcomes)], outcomes)
        records = [
            Record(key, call.member, found, str(outcome) if isinstance(outcome, Raised) else "")
            for key, call, outcome, found in zip(keys, calls, outcomes, verdicts, strict=False)
        ]
        swept.append(one.swept(place, calls, records))
        if one.stack.size == 1 and len(memory) < _MOST_REMEMBERED:
            memory.update((record.key, record) for record in records)
    return sorted(swept, key=lambda one: one.place)


@functools.cache
def _remembered(worker: Worker, op: Op[Any]) -> dict[Key, Record]:
    """Calls that this process has made. Lone cases recur often, and would not be counted twice."""
    return {}


def gpu_problem() -> str:
    """Why the reference cannot run on a GPU, if it cannot. Call it in a job process only."""
    try:
        gpu()
    except RuntimeError as error:
        return str(error)
    return ""
