"""Words and groupings that every kind of report shares."""

import collections
import difflib
import functools
import re
from collections.abc import Iterable

from opconform_reports.model import NOT_DEFECTS, Cell, Finding, Results

LONGEST_TEXT = 5_000

_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that they cannot act on a screen or a parser."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def bounded(text: str) -> str:
    """`text` made printable, and cut if it is very long."""
    return printable(text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…")


def kind(name: str) -> str:
    """A verdict in words."""
    return name.replace("_", " ")


def number(value: float) -> str:
    """A number with few digits, unless they are what keeps it from 1."""
    text = f"{value:.2g}" if not 0.99 < abs(value) < 1 else f"{value:.8g}"
    return f"{float(text):g}" if 1 <= abs(value) < 1e4 else re.sub(r"e\+?(-?)0?", r"e\1", text)


def targets(ids: Iterable[str]) -> str:
    """A list of targets in which a framework's name stands once for its releases."""
    names, last = [], None
    for one in ids:
        framework, equals, release = one.partition("==")
        names.append(release if equals and framework == last else one)
        last = framework if equals else None
    return ", ".join(names)


@functools.lru_cache(maxsize=4096)
def skeleton(message: str) -> str:
    """A message without its numbers and shapes, which is the same for all inputs that get it."""
    return re.sub(r"[\[(][-\d, ?]*[\])]|-?\d[\d.e+-]*", "#", message[:LONGEST_TEXT])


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
    totals = dict.fromkeys(("conforms", "defect", "differs", "unsupported", "undecided"), 0)
    for cell in cells:
        for name, cases in cell.verdicts.items():
            totals[name if name in NOT_DEFECTS else "defect"] += cases
    return totals


def has_baseline(results: Results) -> bool:
    """Whether its findings were told apart as new and known."""
    return bool(results.gate) or any(finding.status != "new" for finding in results.findings)


def totals(results: Results) -> str:
    """The size of a run in one sentence."""
    tally = shares(results.cells)
    found = count(len(by_id(results.findings)), "finding")
    if has_baseline(results):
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


@functools.lru_cache(maxsize=4096)
def word_diff(text: str, other: str) -> list[tuple[str, bool]]:
    """`text` in runs of words, each with whether `other` lacks it."""
    words, theirs = (one[:LONGEST_TEXT].split()[:300] for one in (text, other))
    matcher = difflib.SequenceMatcher(None, theirs, words, autojunk=False)
    return [
        (" ".join(words[start:end]), tag != "equal")
        for tag, _, _, start, end in matcher.get_opcodes()
        if start < end
    ]
