"""What to expect when code moves from one framework to another."""

import functools
from typing import NamedTuple

from opconform_reports.changes import Change, conventions, transitions
from opconform_reports.index import Index
from opconform_reports.model import Cell, Finding, Target, Usage
from opconform_reports.trail import Ending


class Port(NamedTuple):
    """One op that both frameworks have."""

    op: str
    usages: tuple[list[Usage], list[Usage]]
    is_reordered: bool
    """Whether their first bindings return other things, or in another order."""
    dtypes: tuple[list[str], list[str]]
    changes: list[Change]
    """Inputs that one refuses and the other answers."""
    findings: list[Finding]
    """Those of the destination."""
    lost: list[str]
    """The dtypes that the source takes and the destination was seen to refuse."""


class Migration(NamedTuple):
    """From one target to one of another framework."""

    old: Target
    new: Target
    cases: int
    ports: list[Port]
    lacking: list[str]
    """The source's ops that the destination has no binding for, or did not run."""


def migrate(index: Index, old: Target, new: Target) -> Migration:
    """From the bindings, and from the inputs that both were given."""
    ports, lacking, total = [], [], 0
    for op in (op for op in index.ops if (old.id, op) in index.cells):
        if (new.id, op) not in index.cells:
            lacking.append(op)
            continue
        ours, theirs = index.cells[old.id, op], index.cells[new.id, op]
        changes, count = transitions(index, op, old, new, _sorting)
        changes.sort(
            key=lambda change: (change.kind != "returns", bool(change.where), -change.cases)
        )
        orders = [cell.usages[0].outputs for cell in (ours, theirs) if cell.usages]
        total += count
        ports.append(
            Port(
                op,
                (ours.usages, theirs.usages),
                len(orders) == 2 and orders[0] != orders[1],
                (_taken(ours), _taken(theirs)),
                changes,
                index.findings[new.id, op],
                [d for d in _taken(ours) if set(theirs.support.get(d, ())) == {"unsupported"}],
            )
        )
    return Migration(old, new, total, ports, lacking)


def _taken(cell: Cell) -> list[str]:
    return [dtype for dtype, kinds in cell.support.items() if {"conforms", "differs"} & set(kinds)]


@functools.lru_cache(maxsize=2**16)
def _sorting(then: Ending, now: Ending, rule: str, dtype: str) -> tuple[str, ...] | None:
    if any(one.has("support") or one.has("contract") or one.died for one in (then, now)):
        return None
    if bool(then.text) == bool(now.text):
        return None
    answering = now if then.text else then
    kind = "returns" if then.text else "raises"
    return kind, rule, conventions(answering) or answering.kind
