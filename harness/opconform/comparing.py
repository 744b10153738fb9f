"""Two stored runs, side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opconform import stored
from opconform.errors import UsageError, unknown
from opconform.releases import ALIASES
from opconform_reports import changes, markdown, merge, migration, render
from opconform_reports.index import Index
from opconform_reports.model import Results, Target


class Both(NamedTuple):
    """The two as one, and the pairs of their targets."""

    results: Results
    views: list[changes.Comparison | migration.Migration]


def of(old: Path, new: Path, source: str | None, to: str | None) -> Both:
    """Read and compare. `source` and `to` each name one target."""
    runs = stored.load(old), stored.load(new)
    pairs = changes.pairs(_chosen(runs[0], source, old), _chosen(runs[1], to, new))
    is_one_run = old.resolve() == new.resolve()
    pairs = [(a, b) for a, b in pairs if not is_one_run or a.id != b.id]
    if not pairs:
        have = "; ".join(
            f"{p} has {', '.join(t.id for t in r.targets)}"
            for p, r in zip((old, new), runs, strict=True)
        )
        raise UsageError(f"Say which targets to compare, with --from and --to: {have}.")
    names: tuple[dict[str, str], ...] = ({}, {})
    if not is_one_run:
        clashes = {t.id for t in runs[0].targets} & {t.id for t in runs[1].targets}
        names = tuple({name: f"{name} ({age})" for name in clashes} for age in ("old", "new"))
    results = merge.merged([runs[0]] if is_one_run else [*map(merge.renamed, runs, names)])
    index, targets = Index(results), {target.id: target for target in results.targets}
    views: list[changes.Comparison | migration.Migration] = []
    for pair in pairs:
        a, b = (targets[own.get(t.id, t.id)] for own, t in zip(names, pair, strict=True))
        views.append(
            (changes.compare if a.framework == b.framework else migration.migrate)(index, a, b)
        )
    return Both(results, views)


def _chosen(run: Results, text: str | None, path: Path) -> Sequence[Target]:
    if text is None:
        return run.targets
    name, equals, rest = text.strip().lower().partition("==")
    wanted = ALIASES.get(name, name) + equals + rest
    found = [t for t in run.targets if t.id.lower() == wanted]
    found = found or [t for t in run.targets if wanted in (t.framework, t.version)]
    if len(found) > 1:
        raise UsageError(f"{text!r} could be any of {', '.join(t.id for t in found)} in {path}.")
    if not found:
        raise unknown(f"target of {path}", text, [target.id for target in run.targets])
    return found


def files(both: Both) -> dict[str, str]:
    """A report that opens on the comparison, whose summary is the changes."""
    report = render.files(both.results, [(view.old, view.new) for view in both.views])
    return report | {"summary.md": markdown.comparisons(both.views)}
