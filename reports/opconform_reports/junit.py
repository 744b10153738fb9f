"""JUnit XML, for continuous integration."""

from xml.etree import ElementTree

from opconform_reports import wording
from opconform_reports.model import Results


def xml(results: Results) -> str:
    """A suite for each target and a test for each op, which fails for its new findings."""
    root = ElementTree.Element("testsuites", name="opconform")
    for target in results.targets:
        suite = _add(root, "testsuite", name=target.id)
        for cell in (cell for cell in results.cells if cell.target == target.id):
            test = _add(suite, "testcase", classname=target.id, name=cell.op)
            found = [f for f in results.findings if (f.target, f.op) == (target.id, cell.op)]
            if new := [finding for finding in found if finding.status == "new"]:
                details = "\n".join(f"{wording.bounded(f.summary)}\n  {f.reproducer}" for f in new)
                _add(test, "failure", details, type=new[0].kind, message=new[0].summary)
            known = [f"known: {wording.bounded(f.summary)}" for f in found if f.status == "known"]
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
    clean = {name: wording.bounded(value) for name, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, clean)
    element.text = wording.printable(text)
    return element
