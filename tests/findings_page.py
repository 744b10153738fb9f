"""Writes a page of the manual from the results of a run.

    python findings_page.py PAGE FOLDER [--eager FOLDER] [--campaign FOLDER]

With --eager, the page leaves out what eager mode shows too. With --campaign, it ends with what only
that campaign has found. Without, it keeps that part as it is.
"""

import argparse
import re
from pathlib import Path

from opconform import stored
from opconform_reports import wording
from opconform_reports.model import KINDS

HEAD = """\
# {title}

{what}, worst first.
`nox -s findings` writes this page from a run with pinned cases off, whose report has each one's
reproducer. An entry gives the smallest case found. "Right" is the reference's answer, and another
within rounding of it would be right too.

{totals}
"""
EAGER = {"title": "Findings", "what": "The defects of the default targets"}
COMPILED = {
    "title": "Findings in compiled modes",
    "what": "The defects that a compiled mode has beyond [those of eager mode](findings.md)",
}
FUZZED = """\
## Found only by fuzzing

What `opconform fuzz --budget 30m` adds to the above. Some are the same defect in another class of
input.

"""
_MOST_ENTRIES = 9


def array(grid):
    rows = [f"[{', '.join(row)}]" for row in grid.rows]
    if grid.part or not rows or sum(map(len, grid.rows)) > _MOST_ENTRIES:
        return f"{grid.dtype} array of shape {tuple(grid.shape)}"
    text = {0: grid.rows[0][0], 1: rows[0]}.get(len(grid.shape), f"[{', '.join(rows)}]")
    batch = max(len(grid.shape) - 2, 0)
    return f"{grid.dtype}({'[' * batch}{text}{']' * batch})"


def code(text):
    text = wording.printable(" ".join(text.split())).replace("`", "'")
    return f"`{text[:400]}{'…' * (len(text) > 400)}`"


def answer(one):
    if one.grids:
        return ", ".join(code(array(grid)) for grid in one.grids)
    return code(one.error) if one.raised else wording.printable(one.error).strip()


def entry(group):
    first = group[0]
    example = first.example
    values = {grid.name: array(grid) for grid in example.inputs} | example.options
    if "lambda" in example.call:
        given = ", ".join(code(f"{name} = {value}") for name, value in values.items())
        call = f"{code(example.call)} with {given}"
    else:
        # Arguments are put in by name, but for the keywords and attributes of that name.
        names = re.compile(r"(?<![\w.\"])\w+(?![\w=\"])")
        call = code(names.sub(lambda name: values.get(name[0], name[0]), example.call))
    own = next(one for one in example.answers if one.who == first.target)
    reference = example.answers[0]
    right = answer(reference) if reference.grids or reference.raised else example.expectation
    targets = ", ".join(finding.target for finding in group)
    return (
        f"- **{first.summary}** {targets}. <!-- {first.id} -->\n"
        f"  - Call: {call}\n"
        f"  - Comes: {answer(own)}\n"
        f"  - Right: {right}"
    )


def cause(finding):
    return finding.target.partition(":")[0], finding.op, finding.check, finding.cause


def page(run, eager=None):
    known = {cause(finding) for finding in eager.findings} if eager else set()
    groups = wording.by_id(f for f in run.findings if cause(f) not in known).values()
    names = ", ".join(target.id for target in run.targets)
    totals = f"The run, on {names}, has {wording.totals(run)}"
    lines = [HEAD.format(**(COMPILED if eager else EAGER), totals=totals)]
    for kind in KINDS:
        if entries := [entry(group) for group in groups if group[0].kind == kind]:
            lines += [f"## {wording.kind(kind).capitalize()}\n", *entries, ""]
    return "\n".join(lines)


def fuzzed(campaign, run):
    usual = {finding.id for finding in run.findings}
    groups = wording.by_id(f for f in campaign.findings if f.id not in usual).values()
    return FUZZED + "".join(
        entry(group).replace("<!-- ", "<!-- fuzzed: ") + "\n" for group in groups
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("page", "folder", "--eager", "--campaign"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    run = stored.load(given.folder)
    if given.campaign:
        rest = fuzzed(stored.load(given.campaign), run)
    else:
        rest = "".join(given.page.read_text().partition(FUZZED)[1:])
    text = page(run, given.eager and stored.load(given.eager))
    given.page.write_text(f"{text}\n{rest}" if rest else text)


if __name__ == "__main__":
    main()
