"""Cells that record their calls for a baseline, or hold them against one."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from opconform.baseline import Cases, Entry, Mark, StoredStack
from opconform.cells import Before, Cell, Signature
from opconform.regression import Comparison, mark_of
from opconform.sweep import Record, Source, Swept, expand
from opconform.targets import Target
from opconform_cases.judge import Judge, plainer_causes
from opconform_cases.op import Op, Refusal
from opconform_cases.outcomes import DEFECTS, Verdict, worst
from opconform_cases.recipes import Recipe

_STRAYED = Verdict("memory", "undecided", "strays in memory, and fails in another way each time")


class Recording(Cell):
    """Keeps every stack that it counts, with what came of each call."""

    def __init__(self, target: Target, op: Op[Any], wanted: float) -> None:
        super().__init__(target, op, wanted)
        self._stacks: list[StoredStack] = []
        self._marks: dict[Mark, int] = {}

    def take_stack(self, sources: Sequence[Source], swept: Swept) -> None:
        """See `Cell`."""
        counted, recipe = len(self.seen), sources[-1]
        super().take_stack(sources, swept)
        if len(self.seen) > counted and isinstance(recipe, Recipe):
            marks = [self._marks.setdefault(mark_of(r), len(self._marks)) for r in swept.records]
            self._stacks.append(StoredStack(recipe.to_list(), swept.digest, marks))

    def cases(self) -> Cases:
        """What was recorded."""
        return Cases(self._stacks, list(self._marks), sorted(self.doubted))


class Holding(Cell):
    """Files each verdict as known, as worse than the baseline, or as noise."""

    def __init__(
        self, target: Target, op: Op[Any], wanted: float, known: Mapping[str, Entry], cases: Cases
    ) -> None:
        super().__init__(target, op, wanted)
        self.known, self._cases = known, cases
        self.stored: dict[Source, StoredStack] = {}
        """The stacks to replay. Empty if this opconform cannot read their recipes."""
        self.rebuilt = 0
        """How many of them came out as they were stored."""
        with contextlib.suppress(ValueError):
            self.stored = {op.recipe.from_list(stack.recipe): stack for stack in cases.stacks}
        self._current: StoredStack | None = None
        self._id = functools.cache(self.finding_id)

    def knows(self, signature: Signature) -> bool:
        """See `Cell`. A finding in the plain input class stands for the special ones too."""
        causes = (signature.cause, *plainer_causes(signature.cause))
        return any(self._id(signature._replace(cause=cause)) in self.known for cause in causes)

    def take_stack(self, sources: Sequence[Source], swept: Swept) -> None:
        """See `Cell`."""
        stored = self.stored.get(sources[-1])
        self._current = stored if stored and stored.digest == swept.digest else None
        self.rebuilt += self._current is not None
        super().take_stack(sources, swept)

    def file(
        self, sources: Sequence[Source], swept: Swept, index: int
    ) -> list[tuple[Verdict, Before | None]]:
        """See `Cell`."""
        record = swept.records[index]
        if not self._current or index >= len(self._current.marks):
            return super().file(sources, swept, index)
        mark = self._cases.marks[self._current.marks[index]]
        if not record.verdicts and not mark.verdicts and record.error == mark.error:
            return []

        if self._strays(sources[-1], record, mark):
            return [
                (v if self._knows(v) or not v.is_defect else _STRAYED, None)
                for v in record.verdicts
            ]

        def by_rounding() -> bool:
            return _judge(self.op, sources[-1]).refusal(record.member) is Refusal.ROUNDING

        comparison = Comparison(mark, record, by_rounding)
        filed = [self._filed(verdict, comparison) for verdict in record.verdicts]
        is_new = any(b or (v.is_defect and not self._knows(v)) for v, b in filed)
        if not is_new and (change := comparison.change(swept.rule, swept.dtype)):
            filed.append((change, comparison.before(change)))
        return filed

    def _strays(self, source: Source, record: Record, mark: Mark) -> bool:
        """Whether a call fails by straying in memory, and so in another way each time."""
        corrupts = record.call(self.op).binding.corrupts
        if not corrupts or not corrupts(self.op.complete(_judge(self.op, source).stack)):
            return False
        had_failed = any(noted.kind in DEFECTS for noted in mark.verdicts)
        return had_failed or worst(record.verdicts) == "crash"

    def _knows(self, verdict: Verdict) -> bool:
        return self.knows(Signature(verdict.check, verdict.cause))

    def _filed(self, verdict: Verdict, comparison: Comparison) -> tuple[Verdict, Before | None]:
        if not verdict.is_defect:
            return verdict, None
        plain = self.known.get(self._id(Signature(verdict.check, "")))
        if plain and plain.kind == "nondeterministic":
            # It strikes other calls each time, so no one call can be worse than it was.
            return verdict._replace(cause=""), None
        doubted = self._id(Signature(verdict.check, verdict.cause)) in self._cases.doubted
        if not self._knows(verdict) and not doubted:
            # If the baseline had it here, its entry was taken out of the file to stop accepting it.
            if comparison.is_worse(verdict) or comparison.had(verdict):
                return verdict, None
        elif comparison.is_worse(verdict) and comparison.was_comparable():
            return verdict, comparison.before(verdict)
        elif not doubted:
            return verdict, None
        return verdict._replace(
            kind="undecided", says="is not clearly worse than in the baseline"
        ), None


@functools.lru_cache(maxsize=1)
def _judge(op: Op[Any], source: Source) -> Judge:
    return Judge(op, expand(op, source)[0])
