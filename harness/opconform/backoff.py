"""Making fewer of the calls that can teach little: known crashes, and familiar classes."""

import collections
import dataclasses
from collections.abc import Sequence

from opconform.prepared import Made, Prepared
from opconform_cases.calls import Call
from opconform_cases.dtypes import range_classes
from opconform_cases.op import Binding
from opconform_cases.outcomes import Crashed, Hung

# A crash costs about as much as this many calls. Only speed rests on these rough figures.
_COST = 2_000
_KNOWN_AFTER = 3
_LEAST_SHARE = 1 / 200
_LIKELY = 0.2
# One stack of a class in this many runs at least, and in fewer for each such weight.
_RAREST, _HEAVY = 8, 400


@dataclasses.dataclass
class _Risk:
    calls: int = 0
    failures: int = 0
    credit: float = 0.0

    def allowance(self, calls: int) -> int:
        """How many of a stack's calls to make, so that failures cost about as much as the rest."""
        if self.failures < _KNOWN_AFTER:
            return calls
        rate = self.failures / self.calls
        self.credit += max(1 / (1 + _COST * rate), _LEAST_SHARE)
        if self.credit < 1:
            return 0
        self.credit -= 1
        return 1 if rate > _LIKELY else calls


class Backoff:
    """What one job has learnt of one op on one target, by binding, dtype and input class."""

    def __init__(self) -> None:
        self._risks: dict[tuple[Binding, str, str], _Risk] = collections.defaultdict(_Risk)
        self._failing: set[tuple[Binding, str]] = set()

    def _risk(self, one: Prepared, binding: Binding) -> _Risk | None:
        way = binding, one.stack.dtype
        return self._risks[*way, one.input_class] if way in self._failing else None

    def thinned(self, one: Prepared, calls: Sequence[Call]) -> Sequence[Call]:
        """Those of `calls` that are worth making."""
        if not self._failing:
            return calls
        left = collections.Counter(call.binding for call in calls)
        for binding in left:
            if risk := self._risk(one, binding):
                left[binding] = risk.allowance(left[binding])
        kept = []
        for call in calls:
            left[call.binding] -= 1
            kept += [call] * (left[call.binding] >= 0)
        return kept

    def learn(self, made: Made) -> None:
        """Count what came of some calls."""
        for call, outcome in zip(made.calls, made.outcomes, strict=False):
            if failed := type(outcome) in (Crashed, Hung):
                self._failing.add((call.binding, made.one.stack.dtype))
            if self._failing and (risk := self._risk(made.one, call.binding)):
                risk.calls += 1
                risk.failures += failed


class Variety:
    """Passes over most stacks of common or costly classes, so that others come up sooner."""

    def __init__(self) -> None:
        self._met: collections.Counter[int] = collections.Counter()
        self._total = 0

    def wants(self, one: Prepared) -> bool:
        """Whether to run a stack. Its class is its dtype, ranks, rough size, range and options."""
        stack, about = one.stack, one.about
        sizes = [(a.ndim, a.shape[-1].bit_length()) for a in stack.arrays.values()][:1]
        traits = about.dtype, about.rule, about.traits, *stack.options, *sizes
        name = hash((*traits, *range_classes(stack.case())))
        self._met[name] += 1
        self._total += 1
        common = 2 * self._met[name] * len(self._met) / self._total if sizes else 1
        every = min(max(round(common), about.weight // _HEAVY, 1), _RAREST)
        return (self._met[name] - 1) % every == 0
