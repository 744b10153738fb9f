"""Reports for continuous integration: JUnit XML, and a Markdown summary."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from opconform_reports import wording
from opconform_reports.model import Finding, Results

# GitHub cuts a job's summary at 1 MB.
_LISTED = 100


def junit(results: Results) -> str:
    """A suite for each target and a test for each op, which fails for its new findings."""
    root = ElementTree.Element("testsuites", name="opconform")
    for target in results.targets:
        suite = _add(root, "testsuite", name=target.id)
        for cell in (cell for cell in results.cells if cell.target == target.id):
            test = _add(suite, "testcase", classname=target.id, name=cell.op)
            found = [f for f in results.findings if (f.target, f.op) == (target.id, cell.op)]
            if new := [finding for finding in found if finding.status == "new"]:
                details = "\n".join(f"{f.summary}\n  {f.reproducer}" for f in new)
                _add(test, "failure", details, type=new[0].kind, message=new[0].summary)
            known = [f"known: {f.summary}" for f in found if f.status == "known"]
            _add(test, "system-out", "\n".join([wording.count(cell.cases, "case"), *known]))
    if results.problems:
        suite = _add(root, "testsuite", name="opconform")
        for number, problem in enumerate(results.problems, 1):
            test = _add(suite, "testcase", classname="opconform", name=f"problem {number}")
            _add(test, "error", message=problem)
    for element in (root, *root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(total, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add(
    parent: ElementTree.Element, tag: str, text: str = "", **attributes: str
) -> ElementTree.Element:
    clean = {name: wording.printable(value) for name, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, clean)
    element.text = wording.printable(text)
    return element


def markdown(results: Results) -> str:
    """A summary for a pull request or a job's page, new findings first."""
    title = wording.gate_verdict(results) if results.gate else "Conformance report"
    blocks = [f"## opconform: {title}", wording.totals(results)]
    if lines := [*results.problems, *wording.gate_lines(results)]:
        blocks.append("\n".join(f"- {_text(line)}" for line in lines[:_LISTED]))
    if new := [finding for finding in results.findings if finding.status == "new"]:
        blocks += [f"### {'New findings' if results.gate else 'Findings'}", _table(new)]
    if known := [finding for finding in results.findings if finding.status == "known"]:
        blocks += ["<details><summary>Known findings</summary>", _table(known), "</details>"]
    return "\n\n".join(blocks) + "\n"


def _table(findings: Sequence[Finding]) -> str:
    rows = ["| Kind | Target | Finding | Reproducer |", "|---|---|---|---|"]
    for f in findings[:_LISTED]:
        cells = (wording.KINDS[f.kind], f.target, f.summary, f.reproducer)
        rows.append(f"| {' | '.join(map(_text, cells))} |")
    if len(findings) > _LISTED:
        rows.append(f"| | | and {len(findings) - _LISTED} more, in index.html | |")
    return "\n".join(rows)


def _text(text: str) -> str:
    """One line in which nothing is markup, a link or a mention."""
    return re.sub(r"[\\`*_\[\]<>|&~#!$@:]", r"\\\g<0>", " ".join(wording.printable(text).split()))
