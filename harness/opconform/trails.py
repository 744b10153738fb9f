"""Writing down what came of each of a cell's first cases, so that two runs can be compared."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opconform import printing
from opconform.prepared import expand
from opconform.records import Counted, Record
from opconform_cases.dtypes import REAL
from opconform_cases.judge import Judge
from opconform_cases.op import Op
from opconform_cases.outcomes import DEFECTS, Crashed, Hung, Returned, Verdict
from opconform_cases.stack import Stack
from opconform_reference import RuleError
from opconform_reports import trail
from opconform_reports.model import level_of
from opconform_reports.wording import skeleton

_MOST_CASES = 20_000
_READABLE_WEIGHT = 40
_ANSWERS_KEPT = 3
_OF_SHAPE = ("validation", "shape")

_Ending = tuple[str, tuple[tuple[str, str, str, str, int], ...], bool, str]


class _Best(NamedTuple):
    weight: int
    counted: Counted
    record: Record
    ending: int


class Recorder:
    """The trail of one cell. It also keeps the plainest case of each way in which calls end."""

    def __init__(self, op: Op[Any]) -> None:
        self._op, self.room = op, _MOST_CASES
        self._steps: list[trail.Step] = []
        self._ways: dict[tuple[int, str], int] = {}
        self._endings: dict[_Ending, int] = {("", (), False, ""): 0}
        self._best: dict[object, list[_Best]] = {}

    def add(self, counted: Counted) -> None:
        """Note the cases of one stack, while there is room."""
        if self.room <= 0:
            return
        self.room -= len(counted.records)
        about, calls = counted.about, []
        weight = about.weight + 2 * (about.dtype not in REAL) + 9 * about.is_empty
        for record in counted.records:
            way, place = self._ways.setdefault(record.key[1:], len(self._ways)), 0
            if record.error or record.verdicts:
                ending = _ending(record)
                place = self._endings.setdefault(ending, len(self._endings))
                kind = about.rule, skeleton(record.error), tuple(n[:4] for n in ending[1] if n[2])
                best = self._best.setdefault(kind, [])
                # An answer can be shown only if it was kept, so more of those are.
                most = _ANSWERS_KEPT if isinstance(record.outcome, Returned) else 1
                is_plainer = len(best) < most or weight < best[-1].weight
                if is_plainer and all(one.counted.about is not about for one in best):
                    best.append(_Best(weight, counted._replace(records=[]), record, place))
                    best[:] = sorted(best, key=lambda one: one.weight)[:most]
            calls.append((record.member, way, place))
        self._steps.append(
            trail.Step(about.name, about.dtype, about.rule, weight, about.text, calls)
        )

    def packed(self, confirmed_as: Callable[[str, str], str]) -> list[str]:
        """The trail, if it has a case. `confirmed_as` gives the finding of a check and a cause."""

        def note(check: str, kind: str, says: str, cause: str, level: int) -> trail.Note:
            finding = confirmed_as(check, cause) if kind in DEFECTS else ""
            kind = "undecided" if kind in DEFECTS and not finding else kind
            return trail.Note(check, kind, says, cause, level, finding)

        bindings = [(self._op.all_bindings[place], form) for place, form in self._ways]
        whole = trail.Trail(
            [trail.Way(binding.name, form, len(binding.positional)) for binding, form in bindings],
            [
                trail.Ending(text, tuple(note(*n) for n in notes), by_luck, shapes)
                for text, notes, by_luck, shapes in self._endings
            ],
            self._steps,
            [
                self._sample(best)
                for best in itertools.chain(*self._best.values())
                if best.weight <= _READABLE_WEIGHT
            ],
        )
        return [whole.pack()] if self._steps else []

    def _sample(self, best: _Best) -> trail.Sample:
        record = best.record
        stack = expand(self._op, best.counted.source)[0].only(record.member)
        return trail.Sample(
            best.counted.about.name,
            record.member,
            best.ending,
            printing.given(stack.case()),
            printing.came(record.outcome) if record.outcome else "",
            _right(self._op, stack),
        )


def _ending(record: Record) -> _Ending:
    died = isinstance(record.outcome, Crashed | Hung)
    text = printing.came(record.outcome) if record.outcome and died else record.error
    shapes = ""
    if isinstance(record.outcome, Returned) and any(v.check in _OF_SHAPE for v in record.verdicts):
        shapes = ", ".join(f"an array of shape {output.shape}" for output in record.outcome.outputs)
    notes = tuple((v.check, v.kind, v.says, v.cause, _level(v)) for v in record.verdicts)
    return text, notes, record.by_luck, shapes


def _level(verdict: Verdict) -> int:
    """Coarse, so that few endings serve many calls."""
    return 0 if math.isnan(verdict.figure) else max(1, level_of(verdict.figure) // 3 * 3)


def _right(op: Op[Any], stack: Stack) -> str:
    """The reference's answer or error, unless the contract leaves that open."""
    judge = Judge(op, stack)
    if judge.absurd or judge.is_open:
        return ""
    try:
        with np.errstate(all="ignore"):
            arrays = op.answer(stack)
    except RuleError as error:
        return f"RuleError: {error.broken[0]}"
    return ", ".join(map(printing.brief, arrays))
