"""Words and groupings that every kind of report shares."""

import collections
import difflib
import re
from collections.abc import Iterable

from opconform_reports.model import Cell, Finding, Results

KINDS = {
    "crash": "crash",
    "hang": "hang",
    "nondeterministic": "nondeterministic",
    "wrong_value": "wrong value",
    "wrong_shape": "wrong shape",
    "wrong_dtype": "wrong dtype",
    "missing_error": "missing error",
    "unexpected_error": "unexpected error",
    "inaccurate": "inaccurate",
    "wrong_message": "wrong message",
    "undecided": "undecided",
    "unsupported": "unsupported",
    "differs": "differs",
    "conforms": "conforms",
}
NOT_DEFECTS = ("conforms", "differs", "unsupported", "undecided")

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that they cannot act on a screen or a parser."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    """A number with its noun."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def by_id(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """Findings by cause, each with every target that shows it, in their order."""
    groups = collections.defaultdict(list)
    for finding in findings:
        groups[f"{finding.id}{'' if finding.status == 'new' else '-known'}"].append(finding)
    return dict(groups)


def shares(cells: Iterable[Cell]) -> dict[str, int]:
    """How many cases conform, show a defect, and so on."""
    totals = dict.fromkeys(("conforms", "defect", *NOT_DEFECTS[1:]), 0)
    for cell in cells:
        for kind, number in cell.verdicts.items():
            totals[kind if kind in NOT_DEFECTS else "defect"] += number
    return totals


def totals(results: Results) -> str:
    """The size of a run in one sentence."""
    tally = shares(results.cells)
    found = count(len(by_id(results.findings)), "finding")
    if results.gate:
        new = len(by_id(finding for finding in results.findings if finding.status == "new"))
        found += f", {new or 'none'} of them new,"
    return (
        f"{found} in {count(sum(tally.values()), 'case')}. Of the cases, {tally['differs']:,} "
        f"differ by convention, {tally['unsupported']:,} are unsupported and "
        f"{tally['undecided']:,} are undecided."
    )


def gate_verdict(results: Results) -> str:
    """Whether a gate passed, in a few words."""
    new = by_id(finding for finding in results.findings if finding.status == "new")
    if new:
        return f"The gate fails: {count(len(new), 'new finding')}."
    return "The gate passes." if results.complete else "The gate fails: the run is incomplete."


def gate_lines(results: Results) -> list[str]:
    """What a gate has to say beside its findings."""
    if not results.gate:
        return []
    gone = [f"No longer shows on {one.target}: {one.summary}" for one in results.gate.gone]
    return [*results.gate.notes, *gone]


def word_diff(text: str, other: str) -> list[tuple[str, bool]]:
    """`text` in runs of words, each with whether `other` lacks it."""
    words, theirs = text.split(), other.split()
    matcher = difflib.SequenceMatcher(None, theirs, words, autojunk=False)
    return [
        (" ".join(words[start:end]), tag != "equal")
        for tag, _, _, start, end in matcher.get_opcodes()
        if start < end
    ]
