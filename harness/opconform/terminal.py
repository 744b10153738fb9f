"""What commands show in the terminal. Text from frameworks and users is never read as markup."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from opconform_reports import digest, markdown, wording
from opconform_reports.changes import Comparison
from opconform_reports.migration import Migration
from opconform_reports.model import Answer, Finding, Results

_SHOWN = 8

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str, style: str = "", console: Console = out) -> None:
    """Print one line, unwrapped, so that paths and commands can be copied."""
    console.print(Text(wording.bounded(text), style), soft_wrap=True)


def complain(text: str) -> None:
    """Print an error."""
    say(f"error: {text}", "red", err)


def announce(text: str) -> None:
    """Say what a command is doing."""
    say(text, "dim", err)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a plain table."""
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(wording.printable(cell)) for cell in row))
    out.print(grid)


def finding_line(finding: Finding, console: Console = out) -> None:
    """Print a finding's kind and summary."""
    kind = Text(f"{wording.kind(finding.kind):<17}", "bold red")
    console.print(kind + Text(wording.bounded(finding.summary)), soft_wrap=True)


def summary(results: Results, folder: Path, seconds: float, as_errors: bool = True) -> None:
    """Close a run: the worst findings, the report's path, and the totals."""
    causes = list(wording.by_id(f for f in results.findings if f.status == "new").values())
    for group in causes[:_SHOWN]:
        finding_line(group[0])
        say(f"{'':<17}{', '.join(finding.target for finding in group)}", "dim")
    if len(causes) > _SHOWN:
        say(f"{'':<17}and {len(causes) - _SHOWN} more")
    if results.cells:
        _point_to(folder)
        say(f"{wording.totals(results)} It took {seconds:.0f} s.")
    remarks(results, as_errors)


def _point_to(folder: Path) -> None:
    say(f"\nReport: {folder.absolute() / 'index.html'}", "bold")


def remarks(results: Results, as_errors: bool = True) -> None:
    """Print the notes and the problems of a run."""
    for line in (*results.notes, *wording.gate_lines(results)):
        say(line, "yellow")
    for problem in results.problems:
        complain(problem) if as_errors else say(problem, "yellow")


def comparisons(views: Sequence[Comparison | Migration], folder: Path) -> None:
    """Print the first changes of each kind."""
    for view in views:
        say(digest.title(view), "bold")
        sections = digest.sections(view)
        say(f"{digest.lead(view)}{' Nothing changed.' * bool(view.cases and not sections)}")
        for heading, entries in sections:
            say(f"\n{heading}: {len(entries)}", "bold")
            for head, *details in entries[:_SHOWN]:
                say(f"  {head}")
                for line in details:
                    say(f"      {line}", "dim")
            if len(entries) > _SHOWN:
                say(f"  and {len(entries) - _SHOWN} more")
        say("")
    _point_to(folder)


def replayed(answer: Answer, shows: bool, says: Sequence[tuple[str, str]]) -> None:
    """Print what one replayed call came to. `says` holds the kind and words of each verdict."""
    state = "still shows" if shows else "does not show"
    say(f"{answer.who}, {answer.binding}: the finding {state}.", "bold")
    verdicts = (f"{wording.kind(kind)}: {words}" for kind, words in says)
    for line in (*verdicts, *markdown.answer_text(answer).splitlines()):
        say(f"  {line}")
