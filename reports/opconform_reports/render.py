"""The files of a report."""

import jinja2
import msgspec
from markupsafe import Markup

from opconform_reports import ci, wording
from opconform_reports.model import Answer, Example, Results


def files(results: Results) -> dict[str, str]:
    """The text of every file, by its path in the report's folder."""
    scripts = {finding.reproducer: finding.script for finding in results.findings}
    return scripts | {name: write(results) for name, write in REPORTS.items()}


def json(results: Results) -> str:
    """The results model itself."""
    return msgspec.json.format(msgspec.json.encode(results), indent=1).decode() + "\n"


def html(results: Results) -> str:
    """One page that needs no other file and no network."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("opconform_reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.filters["thousands"] = "{:,}".format
    return environment.get_template("report.html").render(
        results=results,
        ops=list(dict.fromkeys(cell.op for cell in results.cells)),
        cells={(cell.op, cell.target): cell for cell in results.cells},
        groups=wording.by_id(sorted(results.findings, key=lambda f: f.status != "new")),
        wording=wording,
        counterpart=_counterpart,
    )


def _printable(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.printable(str(value)) if is_text else value


def _counterpart(example: Example, answer: Answer) -> Answer | None:
    """The answer whose message this one's is diffed against: the nearest in kind that raised."""
    others = [other for other in example.answers if other is not answer and other.raised]
    others.sort(key=lambda other: (other.who != "baseline", other.binding != answer.binding))
    return others[0] if answer.raised and others else None


REPORTS = {
    "results.json": json,
    "index.html": html,
    "junit.xml": ci.junit,
    "summary.md": ci.markdown,
}
