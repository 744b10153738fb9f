"""Where two modes of one build treat the same call differently."""

import collections
import itertools
from collections.abc import Mapping, Sequence

from opconform.cells import Cell
from opconform.records import Counted, Record
from opconform_cases.outcomes import DEFECTS, worst
from opconform_reports.model import Disagreement, Side

_Call = tuple[bytes, str, object]
"""An input's fingerprint, a binding's name, and what tells it from others of that name."""


class Disagreements:
    """Compares the cells of one op that differ only in their mode."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._pairs = [
            (one, other)
            for one, other in itertools.combinations(cells, 2)
            if one.target.spec.in_mode(other.target.spec.mode) == other.target.spec
        ]
        self._found: dict[tuple[str, ...], Disagreement] = {}

    def take(self, taken: Mapping[str, Sequence[Counted]]) -> None:
        """Compare the calls of one lot that both cells of a pair have counted."""
        for cells in self._pairs:
            ours, theirs = (_calls(cell, taken.get(cell.target.id, ())) for cell in cells)
            for call in (call for call in ours if call in theirs):
                outcomes = [{_outcome(r) for _, r in each[call]} for each in (ours, theirs)]
                if outcomes[0].isdisjoint(outcomes[1]):
                    sides = [
                        Side(cell.target.id, _outcome(records[0][1]), records[0][1].error)
                        for cell, records in zip(cells, (ours[call], theirs[call]), strict=True)
                    ]
                    new = Disagreement(cells[0].op.name, call[1], ours[call][0][0], sides, 0)
                    key = (new.binding, new.rule, *(f"{s.target} {s.outcome}" for s in sides))
                    self._found.setdefault(key, new).count += 1

    def found(self) -> list[Disagreement]:
        """Each kind of disagreement once."""
        return [self._found[key] for key in sorted(self._found)]


def _calls(cell: Cell, stacks: Sequence[Counted]) -> dict[_Call, list[tuple[str, Record]]]:
    """The counted records of each call, with the rule that its input breaks."""
    calls: dict[_Call, list[tuple[str, Record]]] = collections.defaultdict(list)
    for _, about, records in stacks:
        for record in records:
            # Passing NumPy arrays has defects of its own, and only eager mode does it.
            if record.key[2] != "numpy":
                binding = record.call(cell.op).binding
                way = binding.positional, binding.takes, binding.extra, binding.backward
                calls[record.key[0], binding.name, way].append((about.rule, record))
    return calls


def _outcome(record: Record) -> str:
    kind = worst(record.verdicts)
    if kind in DEFECTS or kind == "unsupported":
        return kind
    return "refuses" if record.error else "answers"
