"""Feeding units to the job processes until every cell has its cases."""

import collections
import dataclasses
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

from opconform.cells import Cell
from opconform.errors import TargetError
from opconform.modes import Disagreements
from opconform.settings import Settings
from opconform.sweep import OPS_AT_ONCE, Draw, Harvest, Source, Unit, sweep
from opconform_cases.pinned import PINNED

_STAY = 16


@dataclasses.dataclass
class Stream:
    """Lots of sources for some cells of one op. All those cells get the same cases."""

    cells: Sequence[Cell]
    lots: Iterator[Draw | Sequence[Source]]
    pending: collections.deque[Future[dict[str, Harvest | TargetError]]] = dataclasses.field(
        default_factory=collections.deque
    )
    ended: bool = False
    submitted: int = 0

    def __post_init__(self) -> None:
        self.disagreements = Disagreements(self.cells)

    @classmethod
    def drawn(cls, cells: Sequence[Cell], settings: Settings) -> "Stream":
        """The op's pinned cases, and then its endless seeded stream."""
        pinned = PINNED.get(cells[0].op.name, []) if settings.pinned else []
        fitting = [stack for stack in pinned if stack.longest_axis <= settings.draw.max_dim]
        # A whole lot takes minutes to compile, and most of the last one would be wasted.
        parts = 6 if any(cell.target.spec.mode == "xla" for cell in cells) else 1
        draws = (
            dataclasses.replace(settings.draw, index=index, part=(part, parts))
            for index in itertools.count()
            for part in range(parts)
        )
        return cls(cells, itertools.chain([fitting] if fitting else [], draws))

    @property
    def wants_more(self) -> bool:
        """Whether another unit could be of use."""
        return not self.ended and any(cell.is_open for cell in self.cells)

    def submit(self, pool: Executor, settings: Settings) -> None:
        """Start the next unit."""
        if (lot := next(self.lots, None)) is None:
            self.ended = True
            return
        targets = [cell.target for cell in self.cells if cell.is_open]
        hanging = [cell.target.id for cell in self.cells if cell.kinds["hang"]]
        op = self.cells[0].op.name
        unit = Unit(op, lot, targets, settings.timeout, settings.on_gpu, hanging)
        self.submitted += 1
        self.pending.append(pool.submit(sweep, unit))

    def collect(self) -> None:
        """Count finished units, strictly in their order, so that timing changes no result."""
        while self.pending and self.pending[0].done():
            harvests = self.pending.popleft().result()
            for cell in (cell for cell in self.cells if cell.is_open):
                harvest = harvests[cell.target.id]
                if isinstance(harvest, TargetError):
                    cell.cut_short = str(harvest)
                else:
                    cell.take(*harvest)
            self.disagreements.take(harvests)


def run_streams(
    streams: Sequence[Stream], pool: Executor, settings: Settings, progressed: Callable[[], None]
) -> None:
    """Work until every cell is closed or the budget is spent."""
    deadline = time.monotonic() + (settings.budget or float("inf"))
    turns = collections.deque(streams)
    while True:
        running = [f for stream in streams for f in stream.pending if not f.done()]
        hungry = [stream for stream in turns if stream.wants_more]
        if time.monotonic() > deadline:
            hungry = [stream for stream in hungry if not stream.pending and not _begun(stream)]
        if hungry and len(running) <= settings.jobs:
            few = hungry[: max(OPS_AT_ONCE - 1, settings.jobs + 1)]
            stream = min(few, key=lambda stream: len(stream.pending))
            stream.submit(pool, settings)
            # A run by time must reach every op early, and then stay with each for a while.
            if (
                settings.budget and stream.submitted.bit_count() == 1
            ) or stream.submitted % _STAY == 0:
                turns.remove(stream)
                turns.append(stream)
        elif any(stream.pending for stream in streams):
            wait(running, return_when=FIRST_COMPLETED)
        else:
            return
        for stream in streams:
            stream.collect()
        progressed()


def _begun(stream: Stream) -> bool:
    return all(cell.seen or not cell.is_open for cell in stream.cells)
