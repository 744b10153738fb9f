"""From swept cells to the results model."""

import collections
import importlib.metadata
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor

from opconform.cells import Cell
from opconform.errors import TargetError
from opconform.investigate import Inquiry, investigate
from opconform.settings import Settings
from opconform.targets import Target
from opconform_cases.op import notes
from opconform_cases.outcomes import SEVERITY
from opconform_reports import model


def findings(
    cells: Sequence[Cell],
    targets: Sequence[Target],
    pool: Executor,
    settings: Settings,
    progressed: Callable[[int, int], None],
) -> list[model.Finding]:
    """Investigate every group of defects. Returns those that stand, worst first."""
    inquiries = []
    for cell in cells:
        cell.fold()
        for signature, group in cell.groups.items():
            name = cell.finding_id(signature)
            known = cell.knows(signature)
            inquiry = Inquiry(
                name, cell.op.name, cell.target, group.witnesses, known, targets, settings
            )
            inquiries.append((cell, signature, name, pool.submit(investigate, inquiry)))
    found = []
    for done, (cell, signature, name, future) in enumerate(inquiries):
        progressed(done, len(inquiries))
        try:
            result = future.result()
        except TargetError as error:
            cell.cut_short = str(error)
            result = "failed, but its target ended before that was confirmed"
        if isinstance(result, str):
            cell.doubt(signature, result)
            continue
        bindings = cell.groups[signature].bindings
        found.append(
            model.Finding(
                id=name,
                target=cell.target.id,
                op=cell.op.name,
                binding=result.binding,
                kind=result.kind,
                status="known" if cell.knows(signature) else "new",
                summary=result.summary,
                reproducer=f"reproducers/{_folder(cell.target, targets)}/{name}.py",
                check=signature.check,
                cause=signature.cause,
                count=bindings.total(),
                bindings=sorted(bindings),
                example=result.example,
                script=result.script,
            )
        )
    return sorted(found, key=lambda f: (SEVERITY[f.kind], f.op, f.id))


def _folder(target: Target, targets: Sequence[Target]) -> str:
    """A plain name for a target's reproducers that no other target has."""

    def plain(one: Target) -> str:
        name = f"{one.spec.label}-{one.version}{'-gpu' * (one.spec.device == 'gpu')}"
        return "".join(c if c.isalnum() or c in "._" else "-" for c in name)

    place = [one.id for one in targets if plain(one) == plain(target)].index(target.id)
    return f"{plain(target)}-{place + 1}" if place else plain(target)


def results(
    cells: Sequence[Cell],
    targets: Sequence[Target],
    failures: Mapping[str, str],
    found: list[model.Finding],
    settings: Settings,
) -> model.Results:
    """Everything that a report is made from."""
    problems = [f"{target} cannot run: {reason}" for target, reason in failures.items()]
    for cell in cells:
        if reason := cell.cut_short or ("" if cell.seen else "no case was judged"):
            problems.append(f"{cell.op.name} on {cell.target.id} is incomplete: {reason}")
    for target in targets:
        if not any(cell.target is target for cell in cells) and (target.spec.file or not cells):
            problems.append(f"{target.id} has none of the ops that were asked for")
    return model.Results(
        format=model.FORMAT,
        opconform=importlib.metadata.version("opconform"),
        seed=settings.draw.seed,
        max_dim=settings.draw.max_dim,
        complete=not problems,
        problems=problems,
        targets=[
            model.Target(
                t.id, t.spec.framework, t.version, t.spec.mode, t.spec.device, t.flushes_subnormals
            )
            for t in targets
        ],
        cells=[_cell(cell) for cell in cells],
        findings=found,
    )


def _by_name(cell: Cell, counts: Mapping[int, int]) -> dict[str, int]:
    bindings: collections.Counter[str] = collections.Counter()
    for index, count in sorted(counts.items()):
        bindings[cell.op.all_bindings[index].name] += count
    return dict(bindings)


def _cell(cell: Cell) -> model.Cell:
    return model.Cell(
        target=cell.target.id,
        op=cell.op.name,
        cases=len(cell.seen),
        valid=cell.rules[""],
        structures=cell.structures,
        verdicts={kind: cell.kinds[kind] for kind in SEVERITY if cell.kinds[kind]},
        bindings=_by_name(cell, cell.bindings),
        ill_formed=_by_name(cell, cell.ill_formed),
        dtypes=dict(sorted(cell.dtypes.items())),
        rules={rule: count for rule, count in sorted(cell.rules.items()) if rule},
        remarks=[
            model.Remark(*remark, count, cell.remark_errors.get(remark, ""))
            for remark, count in sorted(cell.remarks.items())
        ],
        exhausted=cell.exhausted,
        notes=notes(cell.target.bindings(cell.op)),
    )
