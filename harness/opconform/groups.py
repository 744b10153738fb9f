"""Defects that share a cause, on their way to becoming one finding."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from opconform.records import Record, Source
from opconform_cases.outcomes import SEVERITY, Verdict
from opconform_reports.model import Finding

_WITNESSES = 3
# A group that could not be confirmed is looked into again when it has grown this many times.
_GROWTH = 8


class Signature(NamedTuple):
    """What tells one finding from another within a cell."""

    check: str
    cause: str
    regressed: bool = False
    """Whether it stands for particular cases that a baseline saw do better."""


class Before(NamedTuple):
    """What a baseline holds for a call that has got worse."""

    error: str
    figure: float


class Witness(NamedTuple):
    """A call that shows a defect."""

    rank: tuple[int, ...]
    """Lower is better: the worst and clearest, the first binding, the smallest, the earliest."""
    sources: Sequence[Source]
    """The sources of its lot up to its own, which is the last."""
    record: Record
    verdict: Verdict
    before: Before | None = None


@dataclasses.dataclass
class Group:
    """The cases of one signature."""

    bindings: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    kinds: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    """Of the cases whose worst verdict is this group's."""
    witnesses: list[Witness] = dataclasses.field(default_factory=list)
    """The best that have not been looked into."""
    finding: Finding | None = None
    doubt: str = ""
    """Why it could not be confirmed, if it has no finding."""
    tried: str = ""
    """The worst kind that has been looked into."""
    tried_at: int = 0

    @classmethod
    def of(cls, finding: Finding) -> "Group":
        """The group of a finding that an earlier sitting has stored."""
        bindings = dict.fromkeys(finding.bindings, 0) | {finding.binding: finding.count}
        return cls(collections.Counter(bindings), finding=finding, tried=finding.kind)

    @property
    def kind(self) -> str:
        """The worst that it has shown."""
        kinds = [self.tried, *(witness.verdict.kind for witness in self.witnesses[:1])]
        return min(filter(None, kinds), key=SEVERITY.__getitem__)

    @property
    def deserves_inquiry(self) -> bool:
        """Whether its witnesses could show more than has been shown."""
        has_grown = bool(self.doubt) and self.bindings.total() >= _GROWTH * self.tried_at
        return bool(self.witnesses) and (self.kind != self.tried or has_grown)

    def hand_over(self) -> list[Witness]:
        """Give the witnesses up to an inquiry."""
        self.tried, self.tried_at = self.kind, self.bindings.total()
        witnesses, self.witnesses = self.witnesses, []
        return witnesses

    def offer(self, witness: Witness) -> None:
        """Keep `witness` if it is among the best."""
        if len(self.witnesses) < _WITNESSES or witness.rank < self.witnesses[-1].rank:
            self.witnesses = sorted([*self.witnesses, witness], key=lambda w: w.rank)[:_WITNESSES]
