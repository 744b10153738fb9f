"""Looking things up in results."""

import collections
import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from opconform_reports.model import Finding, Results, Target
from opconform_reports.trail import Call, Cases, Input


class Shown(NamedTuple):
    """What one target made of one input, for reading."""

    word: str
    """A defect's kind, "unsupported" or "undecided", or else "answers" or "refuses"."""
    says: list[str]
    text: str
    """Its message, or its answer if that was kept."""
    finding: str


class Index:
    """The cells, findings and cases of some results, by target and op."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.ops = list(dict.fromkeys(cell.op for cell in results.cells))
        self.cells = {(cell.target, cell.op): cell for cell in results.cells}
        self.findings: dict[tuple[str, str], list[Finding]] = collections.defaultdict(list)
        for finding in results.findings:
            self.findings[finding.target, finding.op].append(finding)
        self._shared: dict[object, object] = {}
        self.cases = functools.cache(self._cases)

    def _cases(self, target: str, op: str) -> Cases:
        return Cases(self.cells[target, op], self._shared)

    def having(self, op: str) -> list[Target]:
        """The targets that ran `op`."""
        return [target for target in self.results.targets if (target.id, op) in self.cells]

    def shown(self, target: str, op: str, case: Input, call: Call, right: str = "") -> Shown:
        """One call. `right` is the reference's answer, which one that conforms is near."""
        ending, cases = call.ending, self.cases(target, op)
        word = ending.kind
        if word in ("conforms", "differs"):
            word = "refuses" if ending.text else "answers"
        says = [
            n.says for n in ending.notes if n.says and (n.check, n.kind) != ("message", "differs")
        ]
        text = ending.text or cases.came.get((case, ending), ending.shapes)
        if not text and ending.kind == "conforms" and right:
            text = f"{right} or an equally right answer"
        return Shown(word, says, text, next((n.finding for n in ending.defects.values()), ""))


def by_release(targets: Iterable[Target]) -> list[Target]:
    """Oldest first."""
    return sorted(targets, key=lambda t: [int(n) for n in re.findall(r"\d{1,9}", t.version)[:3]])
