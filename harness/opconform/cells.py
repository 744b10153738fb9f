"""The tally of one op on one target, and its defects grouped by cause."""

import collections
import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from opconform.sweep import Record, Source, Swept
from opconform.targets import Target
from opconform_cases.dialects import UNUSUAL_FORMS
from opconform_cases.judge import plainer_causes
from opconform_cases.op import Op
from opconform_cases.outcomes import SEVERITY, Verdict, worst

_WITNESSES = 3
# Each crash costs a process and each hang its time limit, so a cell is given up once it has had
# this many, if they are also more than this share of its cases.
_MOST = {"crash": (400, 0.6), "hang": (80, 0.02)}
# A cell's inputs have run out when this many units in a row bring almost nothing new.
_BARREN_UNITS = 6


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
    """The sources of its unit up to its own, which is the last."""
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

    def offer(self, witness: Witness) -> None:
        """Keep `witness` if it is among the best."""
        if len(self.witnesses) < _WITNESSES or witness.rank < self.witnesses[-1].rank:
            self.witnesses = sorted([*self.witnesses, witness], key=lambda w: w.rank)[:_WITNESSES]


class Remark(NamedTuple):
    """A verdict that is neither a pass nor a defect."""

    kind: str
    binding: str
    says: str
    cause: str


class Cell:
    """Counts distinct calls in the order of the stream, so the tally depends on the seed alone."""

    def __init__(self, target: Target, op: Op[Any], wanted: float) -> None:
        self.target, self.op, self.wanted = target, op, wanted
        self.seen: set[object] = set()
        self.kinds: collections.Counter[str] = collections.Counter()
        self.bindings: collections.Counter[int] = collections.Counter()
        self.ill_formed: collections.Counter[int] = collections.Counter()
        self.dtypes: collections.Counter[str] = collections.Counter()
        self.rules: collections.Counter[str] = collections.Counter()
        self.remarks: collections.Counter[Remark] = collections.Counter()
        self.remark_errors: dict[Remark, str] = {}
        self.groups: dict[Signature, Group] = collections.defaultdict(Group)
        self.doubted: list[str] = []
        self.structures = 0
        self.cut_short = ""
        self._barren = 0

    @property
    def exhausted(self) -> bool:
        """Whether the op has no more distinct inputs to give."""
        return self._barren >= _BARREN_UNITS

    @property
    def is_open(self) -> bool:
        """Whether it wants more cases."""
        return len(self.seen) < self.wanted and not self.cut_short and not self.exhausted

    def finding_id(self, signature: Signature) -> str:
        """A name that stays the same across versions, seeds and shrunk inputs."""
        parts = (*self.target.key, self.op.name, *signature)
        digest = hashlib.sha1(repr(parts).encode(), usedforsecurity=False).hexdigest()
        check = signature.check.lower().replace(" ", "-")
        return f"{self.target.spec.label}-{self.op.name}-{check}-{digest[:6]}"

    def knows(self, signature: Signature) -> bool:
        """Whether a baseline lists this finding."""
        return False

    def take(self, sources: Sequence[Source], unit: Sequence[Swept]) -> None:
        """Count the calls of one unit, as far as they are wanted."""
        start, offered = len(self.seen), 0
        for swept in unit:
            offered += len(swept.records)
            if self.is_open:
                self.take_stack(sources[: swept.place + 1], swept)
        self._barren = self._barren + 1 if len(self.seen) - start <= offered // 50 else 0
        for kind, (most, share) in _MOST.items():
            if self.kinds[kind] >= max(most, share * len(self.seen)) and self.is_open:
                self.cut_short = f"given up after {self.kinds[kind]} calls ended in a {kind}"

    def take_stack(self, sources: Sequence[Source], swept: Swept) -> None:
        """Count the calls of the last of `sources`."""
        start = len(self.seen)
        for index, record in enumerate(swept.records):
            if record.key in self.seen or len(self.seen) >= self.wanted:
                continue
            self.seen.add(record.key)
            self.bindings[record.key[1]] += 1
            self.ill_formed[record.key[1]] += bool(swept.rule)
            filed = self.file(sources, swept, index)
            if filed:
                self._note(sources, swept, record, filed)
            else:
                self.kinds["conforms"] += 1
        if counted := len(self.seen) - start:
            self.structures += 1
            self.dtypes[swept.dtype] += counted
            self.rules[swept.rule] += counted

    def file(
        self, sources: Sequence[Source], swept: Swept, index: int
    ) -> list[tuple[Verdict, Before | None]]:
        """The verdicts to count for one call. A gate adds what its baseline held for worse ones."""
        return [(verdict, None) for verdict in swept.records[index].verdicts]

    def _note(
        self,
        sources: Sequence[Source],
        swept: Swept,
        record: Record,
        filed: list[tuple[Verdict, Before | None]],
    ) -> None:
        binding = self.op.all_bindings[record.key[1]].name
        kind = worst(verdict for verdict, _ in filed)
        self.kinds[kind] += 1
        blamed = False
        for verdict, before in filed:
            if verdict.is_defect:
                group = self.groups[Signature(verdict.check, verdict.cause, before is not None)]
                group.bindings[binding] += 1
                if verdict.kind == kind and not blamed:
                    group.kinds[kind] += 1
                    blamed = True
                clarity = (SEVERITY[verdict.kind], verdict.is_marginal, verdict.suspected)
                # A regression is not shrunk, so there the size of the input matters most.
                way = (0, 0) if before else (record.key[2] in UNUSUAL_FORMS, record.key[1])
                rank = (*clarity, *way, swept.weight, len(self.seen))
                group.offer(Witness(rank, sources, record, verdict, before))
            elif verdict.kind != "conforms":
                remark = Remark(verdict.kind, binding, verdict.says, verdict.cause)
                self.remarks[remark] += 1
                self.remark_errors.setdefault(remark, record.error)

    def fold(self) -> None:
        """Merge special input classes into the plain one, where a check fails on that as well."""
        for signature in list(self.groups):
            for plain in (signature._replace(cause=c) for c in plainer_causes(signature.cause)):
                if plain in self.groups and self._stands_for(plain, signature):
                    special = self.groups.pop(signature)
                    self.groups[plain].bindings += special.bindings
                    self.groups[plain].kinds += special.kinds
                    break

    def _stands_for(self, plain: Signature, special: Signature) -> bool:
        """Lost digits on plain inputs must not hide wrong values on special ones."""
        kinds = [self.groups[one].witnesses[0].verdict.kind for one in (plain, special)]
        return self.knows(plain) == self.knows(special) and kinds != ["inaccurate", "wrong_value"]

    def doubt(self, signature: Signature, why: str) -> None:
        """Count a group that could not be confirmed as undecided."""
        group = self.groups.pop(signature)
        self.doubted.append(self.finding_id(signature))
        self.kinds -= group.kinds
        self.kinds["undecided"] += group.kinds.total()
        for binding, count in group.bindings.items():
            self.remarks[Remark("undecided", binding, why, signature.cause)] += count
