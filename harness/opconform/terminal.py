"""What commands show in the terminal. Text from frameworks and users is never read as markup."""

import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from opconform_reports import wording
from opconform_reports.model import Answer, Finding, Results

_SHOWN_FINDINGS = 8
_SECONDS_BETWEEN_LINES = 10

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str, style: str = "", console: Console = out) -> None:
    """Print one line, unwrapped, so that paths and commands can be copied."""
    console.print(Text(wording.printable(text), style), soft_wrap=True)


def complain(text: str) -> None:
    """Print an error."""
    say(f"error: {text}", "red", err)


class Display:
    """A live bar on a terminal, and a plain line now and then elsewhere."""

    def __init__(self) -> None:
        columns = (
            TextColumn("{task.description}"),
            BarColumn(),
            TextColumn("{task.fields[count]}"),
        )
        self._bar = Progress(
            SpinnerColumn(), *columns, TimeElapsedColumn(), console=err, transient=True
        )
        self._task = self._bar.add_task("", total=None, count="")
        self._stage, self._last_line = "", 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if err.is_terminal:
            self._bar.stop()

    def announce(self, text: str) -> None:
        """See `Observer`."""
        say(text, "dim", err)

    def progress(self, stage: str, done: float, total: float) -> None:
        """See `Observer`."""
        endless = math.isinf(total)
        count = f"{done:,}" * bool(done) if endless else f"{done:,} of {total:,}"
        if err.is_terminal:
            # Started on first use, because its thread must not exist when the jobs are forked.
            self._bar.start()
            size = None if endless else total
            self._bar.update(self._task, description=stage, completed=done, total=size, count=count)
        elif stage != self._stage or time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES:
            self._stage, self._last_line = stage, time.monotonic()
            say(f"{stage}: {count}" if count else stage, console=err)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a plain table."""
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(wording.printable(cell)) for cell in row))
    out.print(grid)


def findings(shown: Sequence[Finding]) -> None:
    """Print the worst findings, one for each cause."""
    causes = list(wording.by_id(shown).values())
    for group in causes[:_SHOWN_FINDINGS]:
        first, targets = group[0], ", ".join(finding.target for finding in group)
        kind = Text(f"{wording.KINDS[first.kind]:<17}", "bold red")
        out.print(kind + Text(wording.printable(first.summary)), soft_wrap=True)
        say(f"{'':<17}{targets}", "dim")
    if len(causes) > _SHOWN_FINDINGS:
        say(f"{'':<17}and {len(causes) - _SHOWN_FINDINGS} more")


def summary(results: Results, folder: Path, seconds: float) -> None:
    """Close a run: the worst findings, the report's path, and the totals."""
    findings([finding for finding in results.findings if finding.status == "new"])
    if results.cells:
        say(f"\nReport: {folder.absolute() / 'index.html'}", "bold")
        say(f"{wording.totals(results)} It took {seconds:.0f} s.")
    for line in wording.gate_lines(results):
        say(line, "yellow")
    for problem in results.problems:
        complain(problem)


def show_answer(answer: Answer) -> None:
    """Print what one call came to."""
    if answer.error:
        say(f"  {answer.error}")
    for grid in answer.grids:
        part = f", showing [{grid.part}]" if grid.part else ""
        say(f"  {grid.name}: {grid.dtype} of shape {tuple(grid.shape)}{part}")
        for row in grid.rows:
            say(f"    {'  '.join(row)}")
