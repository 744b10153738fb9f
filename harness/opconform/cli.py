"""The command line. Heavy modules are imported inside the commands, so that --help is quick."""

import contextlib
import enum
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opconform.errors import OpconformError, UsageError

if TYPE_CHECKING:
    from opconform.settings import Settings
    from opconform_reports.model import Results

app = typer.Typer(
    help="Hold the linear algebra of TensorFlow and MXNet against a reference implementation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Place(enum.StrEnum):
    """The values of --reference."""

    CPU = "cpu"
    GPU = "gpu"


_TARGET_HELP = (
    "NAME, NAME==VERSION, NAME@PYTHON or FILE.py[@PYTHON], then maybe :graph, :xla or :gpu. "
    "May repeat."
)
Targets = Annotated[list[str] | None, typer.Option("--target", metavar="T", help=_TARGET_HELP)]
Ops = Annotated[
    list[str] | None, typer.Option("--op", metavar="OP", help="An op or a binding. May repeat.")
]
Cases = Annotated[
    int | None, typer.Option(min=1, help="Cases per op and target. Default: see `opconform ops`.")
]
Budget = Annotated[
    str | None, typer.Option(metavar="TIME", help="Sweep for this long instead, as in 90s or 1.5h.")
]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same cases. Default: 0.")]
MaxDim = Annotated[
    int | None, typer.Option(min=1, max=1024, help="The longest side of a matrix. Default: 130.")
]
Jobs = Annotated[int | None, typer.Option(min=1, max=256, help="Processes. Default: one a core.")]
Timeout = Annotated[
    str, typer.Option(metavar="TIME", help="How long one call may compute before it is a hang.")
]
Reference = Annotated[Place, typer.Option(case_sensitive=False, help="Where the reference runs.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")]

_OUT = Path("opconform-report")
_TIMEOUT = "4s"


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
    """Turn a failure into one line and its exit status."""
    from opconform import terminal

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except OpconformError as error:
        terminal.complain(str(error))
        raise typer.Exit(error.status) from None
    except KeyboardInterrupt:
        terminal.complain("Interrupted, so the run is incomplete.")
        raise typer.Exit(3) from None


def _settings(
    target: list[str] | None,
    op: list[str] | None,
    *,
    cases: int | None,
    budget: str | None = None,
    seed: int | None,
    max_dim: int | None,
    jobs: int | None,
    timeout: str,
    pinned: bool,
    reference: Place,
) -> "Settings":
    from opconform import specs
    from opconform.settings import Settings

    if cases and budget:
        raise UsageError("Give either --cases or --budget, not both.")
    return Settings(
        targets=specs.parse_targets(target or ()),
        ops=specs.parse_ops(op or ()),
        cases=cases,
        budget=None if budget is None else specs.parse_duration(budget),
        seed=seed,
        max_dim=max_dim,
        jobs=jobs or len(os.sched_getaffinity(0)),
        timeout=specs.parse_duration(timeout),
        pinned=pinned,
        on_gpu=reference is Place.GPU,
    )


def _publish(results: "Results", out: Path, start: float) -> None:
    from opconform import output, terminal

    # A run in which nothing could start does not replace an earlier report. A gate's does, since
    # CI would otherwise show the last passing one.
    if results.cells or results.gate or not (out / "results.json").exists():
        output.write(out, results)
    terminal.summary(results, out, time.monotonic() - start)


@app.command()
def run(
    target: Targets = None,
    op: Ops = None,
    cases: Cases = None,
    budget: Budget = None,
    seed: Seed = None,
    max_dim: MaxDim = None,
    jobs: Jobs = None,
    timeout: Timeout = _TIMEOUT,
    pinned: Annotated[bool, typer.Option(help="Begin with cases that once showed defects.")] = True,
    reference: Reference = Place.CPU,
    out: Out = _OUT,
) -> None:
    """Check ops on targets, and write the results and the HTML report."""
    start = time.monotonic()
    from opconform import output, runner, terminal

    with _reporting():
        settings = _settings(
            target,
            op,
            cases=cases,
            budget=budget,
            seed=seed,
            max_dim=max_dim,
            jobs=jobs,
            timeout=timeout,
            reference=reference,
            pinned=pinned,
        )
        output.claim(out)
        with terminal.Display() as display:
            results = runner.run(settings, display)
        _publish(results, out, start)
    raise typer.Exit(0 if results.complete else 3)


@app.command()
def gate(
    baseline: Annotated[Path, typer.Option(metavar="FILE", help="The file to hold targets to.")],
    update: Annotated[bool, typer.Option("--update", help="Write the baseline instead.")] = False,
    target: Targets = None,
    op: Ops = None,
    cases: Cases = None,
    seed: Seed = None,
    max_dim: MaxDim = None,
    jobs: Jobs = None,
    timeout: Timeout = _TIMEOUT,
    reference: Reference = Place.CPU,
    out: Out = _OUT,
) -> None:
    """Replay a baseline's cases, and exit 1 for whatever has got worse since."""
    start = time.monotonic()
    from opconform import output, runner, terminal
    from opconform.gate import Check, Update
    from opconform_reports.wording import gate_verdict

    with _reporting():
        settings = _settings(
            target,
            op,
            cases=cases,
            seed=seed,
            max_dim=max_dim,
            jobs=jobs,
            timeout=timeout,
            reference=reference,
            pinned=False,
        )
        job = Update(baseline) if update else Check(baseline)
        output.claim(out)
        with terminal.Display() as display:
            results = job.finish(runner.run(settings, display, job.plan))
        _publish(results, out, start)
        if not update:
            terminal.say(gate_verdict(results), "bold")
    is_new = not update and any(finding.status == "new" for finding in results.findings)
    raise typer.Exit(1 if is_new else 0 if results.complete else 3)


@app.command()
def replay(
    reproducer: Annotated[Path, typer.Argument(help="A script from a report's reproducers/.")],
    target: Targets = None,
    timeout: Timeout = _TIMEOUT,
) -> None:
    """Run one finding again, on its own target or any other. Exits 1 while it shows."""
    from opconform import exhibit, specs, terminal
    from opconform.replay import Replay
    from opconform.targets import started
    from opconform_reports.wording import KINDS

    with _reporting():
        case, seconds = Replay(reproducer), specs.parse_duration(timeout)
        wanted = specs.parse_targets(target or [case.stored.target])
        shown = False
        with started(wanted, terminal.Display().announce, confirming=False) as (targets, failures):
            for one in targets:
                for trial in case.trials(one, seconds):
                    shows, answer = case.shows(trial), exhibit.answer(one, trial)
                    shown |= shows
                    state = "still shows" if shows else "does not show"
                    terminal.say(f"{one.id}, {answer.binding}: the finding {state}.", "bold")
                    for verdict in (v for v in trial.verdicts if v.kind != "conforms"):
                        terminal.say(f"  {KINDS[verdict.kind]}: {verdict.says}")
                    terminal.show_answer(answer)
        for name, reason in failures.items():
            terminal.complain(f"{name} cannot run: {reason}")
    raise typer.Exit(3 if failures else int(shown))


@app.command()
def ops() -> None:
    """List the ops, their default number of cases, and their bindings."""
    from opconform import terminal
    from opconform_cases.ops import OPS

    for op in OPS.values():
        host = "; its reference computes on the host, even for a GPU" if op.on_host else ""
        terminal.say(f"{op.name}  ({op.cases:,} cases by default{host})", "bold")
        for framework in dict.fromkeys(binding.dialect.name for binding in op.bindings):
            names = dict.fromkeys(b.name for b in op.bindings if b.dialect.name == framework)
            terminal.say(f"  {framework:<11} {', '.join(names)}")


@app.command()
def targets(target: Targets = None) -> None:
    """Show which targets can run here, and why not. Only those named by --target are installed."""
    from opconform import environments, specs, terminal
    from opconform.targets import started

    with _reporting():
        others = ("numpy", "jax", "torch", "cupy", "reference:gpu")
        listed = specs.parse_targets(target or [*specs.DEFAULT_TARGETS, *others])
        listed += [] if target else [s for s in environments.cached() if s not in listed]
        present = [s for s in listed if target or not s.version or environments.is_built(s)]
        with started(present, terminal.Display().announce, confirming=False) as (ready, failures):
            states = {one.id: f"ready (version {one.version})" for one in ready}
        states |= {name: f"cannot run: {reason}" for name, reason in failures.items()}
        rows = [(str(s), states.get(str(s), "will be installed on first use")) for s in listed]
        terminal.table(("Target", "State"), rows)
        terminal.say(f"\nEnvironments are kept in {environments.cache_folder()}", "dim")
    raise typer.Exit(3 if target and failures else 0)
