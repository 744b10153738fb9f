"""The view of a run as it goes: live on a terminal, and a plain line now and then elsewhere."""

import collections
import datetime
import math
import time
from typing import Self

from rich import progress as bars

from opconform import terminal
from opconform.runner import Progress
from opconform_reports import wording
from opconform_reports.model import Finding

_RATE_SECONDS = 30
_FEWEST_SECONDS, _MOST_SECONDS = 10, 300


class Display:
    """See `Observer`."""

    def __init__(self) -> None:
        self._bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.BarColumn(12),
            bars.TextColumn("{task.description}", markup=False),
            console=terminal.err,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=None)
        self._stage, self._start, self._next_line = "", 0.0, 0.0
        self._counts: collections.deque[tuple[float, int]] = collections.deque()
        self._told: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if terminal.err.is_terminal:
            self._bar.stop()

    def announce(self, text: str) -> None:
        """See `Observer`."""
        terminal.announce(text)

    def found(self, finding: Finding) -> None:
        """Tell of a new finding, once for all its targets."""
        if finding.status == "new" and finding.id not in self._told:
            self._told.add(finding.id)
            terminal.finding_line(finding, terminal.err)

    def progress(self, progress: Progress) -> None:
        """See `Observer`."""
        now = time.monotonic()
        self._start = self._start or now
        elapsed = now - self._start
        self._counts.append((now, progress.cases))
        while self._counts[0][0] < now - _RATE_SECONDS:
            self._counts.popleft()
        if terminal.err.is_terminal:
            # Started on first use, because its thread must not exist when the jobs are forked.
            self._bar.start()
            is_timed = math.isfinite(progress.seconds_left)
            done = elapsed if is_timed else progress.cases
            total = elapsed + progress.seconds_left if is_timed else progress.wanted
            self._bar.update(
                self._task, description=self._line(progress), completed=done, total=total
            )
        elif progress.stage != self._stage or now > self._next_line:
            self._stage = progress.stage
            self._next_line = now + min(max(elapsed / 20, _FEWEST_SECONDS), _MOST_SECONDS)
            terminal.say(self._line(progress), console=terminal.err)

    def _line(self, progress: Progress) -> str:
        (then, before), (now, _) = self._counts[0], self._counts[-1]
        wanted = f" of {progress.wanted:,}" if math.isfinite(progress.wanted) else ""
        parts = [f"{progress.cases:,}{wanted} cases"]
        if now > then + 1:
            parts.append(f"{(progress.cases - before) / (now - then):,.0f}/s")
        if math.isfinite(progress.seconds_left):
            parts.append(f"{datetime.timedelta(seconds=round(progress.seconds_left))} left")
        return (
            f"{progress.stage}: {', '.join([*parts, wording.count(progress.findings, 'finding')])}"
        )
