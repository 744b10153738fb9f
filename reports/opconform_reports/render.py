"""The files of a report."""

from collections.abc import Sequence

import msgspec

from opconform_reports import junit, markdown, page
from opconform_reports.model import Results

NAMES = ("results.json", "index.html", "junit.xml", "summary.md")


def files(results: Results, asked: Sequence[page.Pair] = ()) -> dict[str, str]:
    """The text of every file, by its path in the report's folder."""
    texts = json(results), page.html(results, asked), junit.xml(results), markdown.summary(results)
    scripts = {finding.reproducer: finding.script for finding in results.findings}
    return scripts | dict(zip(NAMES, texts, strict=True))


def json(value: object) -> str:
    """Results or comparisons as they are."""
    return msgspec.json.format(msgspec.json.encode(value), indent=1).decode() + "\n"
