"""The groups of defects that are being looked into."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future

import msgspec

from opconform.cells import Cell
from opconform.errors import TargetError
from opconform.groups import Signature
from opconform.investigate import Confirmed, Inquiry
from opconform.pool import Jobs
from opconform.settings import Settings
from opconform_cases.judge import plainer_causes
from opconform_reports.model import Finding

# For this many lots, a defect on special inputs waits to see whether plain ones show it too.
_PATIENCE = 6


class Docket:
    """Sends groups to the jobs, and files what comes back with their cells."""

    def __init__(self, jobs: Jobs, settings: Settings) -> None:
        self._jobs, self._settings = jobs, settings
        self.pending: dict[tuple[Cell, Signature], Future[Confirmed | str]] = {}

    def review(self, cell: Cell, is_last: bool = False) -> None:
        """Start an inquiry into each group of `cell` that deserves one."""
        cell.fold()
        is_early = cell.is_open and not is_last and cell.lots < _PATIENCE
        for signature, group in cell.groups.items():
            if is_early and plainer_causes(signature.cause):
                continue
            if group.deserves_inquiry and (cell, signature) not in self.pending:
                inquiry = Inquiry(
                    cell.finding_id(signature),
                    cell.op.name,
                    cell.target,
                    group.hand_over(),
                    cell.knows(signature),
                    self._jobs.targets,
                    self._settings,
                )
                self.pending[cell, signature] = self._jobs.submit(inquiry)

    def collect(self) -> Iterator[tuple[Cell, Finding | None]]:
        """File finished inquiries. Yields the cell of each, with its finding if that is a first."""
        for cell, signature in [place for place, future in self.pending.items() if future.done()]:
            group = cell.groups[signature]
            try:
                result = self.pending.pop((cell, signature)).result()
            except TargetError as error:
                cell.cut_short = str(error)
                result = "failed, but its target ended before that was confirmed"
            is_first = not group.finding
            if isinstance(result, str):
                group.doubt = result if is_first else ""
            else:
                group.finding, group.doubt = _finding(cell, signature, result), ""
            yield cell, current(cell, signature) if is_first else None


def _finding(cell: Cell, signature: Signature, result: Confirmed) -> Finding:
    return Finding(
        id=cell.finding_id(signature),
        target=cell.target.id,
        op=cell.op.name,
        binding=result.binding,
        kind=result.kind,
        status="new",
        summary=result.summary,
        reproducer="",
        check=signature.check,
        cause=signature.cause,
        count=0,
        bindings=[],
        example=result.example,
        script=result.script,
    )


def current(cell: Cell, signature: Signature) -> Finding | None:
    """The finding of a group, with its counts and its status as they are now."""
    group, entry = cell.groups[signature], cell.entry(signature)
    return group.finding and msgspec.structs.replace(
        group.finding,
        status="known" if entry else "new",
        reason=entry.reason if entry else "",
        link=entry.link if entry else "",
        count=group.bindings.total(),
        bindings=sorted(group.bindings),
    )


def findings(cells: Sequence[Cell]) -> list[Finding]:
    """All that have been confirmed."""
    found = (current(cell, signature) for cell in cells for signature in cell.groups)
    return [finding for finding in found if finding]
