"""A whole run: start the targets, sweep, investigate, and conclude."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

from opconform import campaign, conclude
from opconform.campaign import Stream
from opconform.cells import Cell
from opconform.errors import OpconformError
from opconform.pool import job_pool
from opconform.settings import Settings
from opconform.sweep import gpu_problem
from opconform.targets import Target, started
from opconform_cases.ops import OPS
from opconform_reports.model import Results


class Observer(Protocol):
    """Is told how a run is going."""

    def announce(self, text: str) -> None:
        """Something worth a line of its own has happened."""

    def progress(self, stage: str, done: float, total: float) -> None:
        """A stage has advanced. Its total is infinite if it ends by time."""


Plan: TypeAlias = Callable[[Sequence[Target], Settings], list[Stream]]


def drawn(targets: Sequence[Target], settings: Settings) -> list[Stream]:
    """The plan of an ordinary run: one fresh stream for each op, shared by its targets."""
    streams = []
    for op in (OPS[name] for name in settings.ops or OPS):
        wanted = math.inf if settings.budget else settings.cases
        able = [target for target in targets if target.bindings(op)]
        if cells := [Cell(one, op, wanted or op.cases_in(one.spec.mode)) for one in able]:
            streams.append(Stream.drawn(cells, settings))
    return streams


def run(settings: Settings, observer: Observer, plan: Plan = drawn) -> Results:
    """Check ops on targets."""
    with job_pool(settings.jobs) as pool:
        if settings.on_gpu and (problem := pool.submit(gpu_problem).result()):
            raise OpconformError(f"The reference cannot run on a GPU: {problem}.")
        observer.progress("Starting targets", 0, math.inf)
        with started(settings.targets, observer.announce) as (targets, failures):
            streams = plan(targets, settings)
            cells = [cell for stream in streams for cell in stream.cells]

            def swept() -> None:
                total = sum(cell.wanted for cell in cells)
                observer.progress("Judging cases", sum(len(cell.seen) for cell in cells), total)

            def confirmed(done: int, total: int) -> None:
                observer.progress("Shrinking and confirming findings", done, total)

            campaign.run_streams(streams, pool, settings, swept)
            found = conclude.findings(cells, targets, pool, settings, confirmed)
    results = conclude.results(cells, targets, failures, found, settings)
    results.disagreements = [one for stream in streams for one in stream.disagreements.found()]
    return results
