"""The standalone script of a finding, and reading a case back out of one."""

import ast
import dataclasses
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from opconform import printing
from opconform.cells import Before
from opconform.errors import UsageError
from opconform.regression import SEVERAL_TIMES
from opconform.targets import Target
from opconform.trial import Trial
from opconform_cases import calls as dealing
from opconform_cases.calls import Call
from opconform_cases.dialects import Form
from opconform_cases.dtypes import EVERY
from opconform_cases.op import Check, Refusal
from opconform_cases.outcomes import Raised, Verdict, normalise
from opconform_cases.stack import Stack
from opconform_reference.rules import RULES

MARK = "# opconform replay: "

# Checks that can fail for what an error says, where some other error would be right.
_ABOUT_WORDS = ("message", "removal", "support")
_LARGEST_FILE = 64 * 2**20

_ENVIRONMENT = """\
# These must be set before the process starts. MALLOC_PERTURB_ makes unwritten memory visible.
settings = {settings}
if any(os.environ.get(name) != value for name, value in settings.items()):
    os.execve(sys.executable, [sys.executable, *sys.argv], dict(os.environ, **settings))"""

_MEMORY_CAP = """\
# The sizes here are absurd. Fail to allocate them, rather than exhaust the machine.
resource.setrlimit(resource.RLIMIT_DATA, (2**31, resource.getrlimit(resource.RLIMIT_DATA)[1]))"""


class Step(msgspec.Struct, frozen=True):
    """One stored call."""

    binding: str
    form: Form
    case: dict[str, Any]


class Stored(msgspec.Struct, frozen=True):
    """What `replay` reads from a script's last line. The last step is the one that fails."""

    format: int
    target: str
    op: str
    check: str
    steps: list[Step]
    repeats: int = 1
    before: Before | None = None


@dataclasses.dataclass(frozen=True)
class Claim:
    """That a call shows a defect, with all that it takes to make it show."""

    id: str
    target: Target
    trial: Trial
    verdict: Verdict
    before: Before | None
    timeout: float
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    earlier: Sequence[tuple[Stack, Call]] = ()
    repeats: int = 1

    @property
    def kind(self) -> str:
        """The kind of the finding."""
        return "nondeterministic" if self.earlier or self.repeats > 1 else self.verdict.kind

    @property
    def summary(self) -> str:
        """The finding in one sentence."""
        cause = self.verdict.cause
        given = f"input that breaks the rule '{cause}'" if cause in RULES else cause
        text = f"{self.trial.call.binding.name} {self.verdict.says}"
        text += f", given {given}" if cause and cause not in EVERY else ""
        if self.earlier:
            return f"{text}, but only after other calls."
        if self.repeats > 1:
            return f"{text}, but not every time."
        compared = self.before and "baseline" not in text
        return f"{text}{', in cases that did better in the baseline' if compared else ''}."

    @property
    def arguments(self) -> dict[str, Any]:
        """What the failing call is passed."""
        return self._arguments(self.trial.judge.stack, self.trial.call)

    def _arguments(self, stack: Stack, call: Call) -> dict[str, Any]:
        op = self.trial.judge.op
        values = dealing.options_with_defaults(op, stack) | stack.case(call.member)
        return {name: values[name] for name in dealing.parameters(op, stack, call.binding)}

    @property
    def expectation(self) -> str:
        """What should have come, in words."""
        judge, check = self.trial.judge, self.verdict.check
        if check in ("wording", "behaviour") and self.before:
            return f"as in the baseline, {self.before.error or 'an answer'}"
        if check == "removal":
            return "an error that says that it was removed"
        if judge.broken:
            return f"an error ({judge.broken[0]})"
        shapes = " and ".join(f"{dtype} of shape {shape}" for shape, dtype in judge.layout.values())
        if judge.absurd:
            return f"an error, or else {shapes}"
        if declared := judge.op.check_for(self.verdict):
            return declared.expects
        return f"{shapes}{', and the input unchanged' if check == 'input' else ''}"

    def _limit(self, check: Check) -> float:
        figure = self.before.figure if self.before else 0.0
        return check.limit * max(1.0, SEVERAL_TIMES * figure)

    def script(self, timed: bool = True) -> str:
        """The reproducer. It needs only NumPy and the framework."""
        trial, op = self.trial, self.trial.judge.op
        facts, functions, body = self._test()
        if self.repeats > 1:
            body = f"for attempt in range({self.repeats}):\n{textwrap.indent(body, '    ')}"
        if self.verdict.kind == "hang" and timed:
            seconds = self.timeout + self.target.plain.slow_start
            body = f"faulthandler.dump_traceback_later({seconds:g}, exit=True)\n{body}"
        values = self.arguments | facts
        stacks = [trial.judge.stack, *(stack for stack, _ in self.earlier)]
        capped = self.earlier or trial.judge.absurd or trial.judge.stack.beyond_int32
        bfloat16 = self.target.spec.file and any(stack.dtype == "bfloat16" for stack in stacks)
        blocks = [
            _ENVIRONMENT.format(settings=dict(self.environment)) if self.environment else "",
            f"{'import ml_dtypes' if bfloat16 else ''}\nimport numpy as np\n{self.target.setup}",
            _MEMORY_CAP if capped and not self.target.plain.on_gpu else "",
            *(self._earlier_call(stack, call) for stack, call in self.earlier),
            "\n".join(f"{name} = {printing.literal(value)}" for name, value in values.items()),
            dealing.source(op, trial.judge.stack, trial.call.binding, trial.call.form),
            *printing.definitions(functions),
            body,
        ]
        code = "\n\n".join(_spaced(block.strip()) for block in blocks if block)
        modules = ("faulthandler", "os", "re", "resource", "sys")
        used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
        imports = "".join(f"import {module}\n" for module in modules if module in used)
        build = f"{self.target.spec.framework} {self.target.version}"
        header = [
            *textwrap.wrap(self.summary, 96),
            "",
            f"Finding {self.id}, seen by opconform in {' '.join(build.split())}.",
            "This script fails while the defect shows, and exits 0 once it is fixed.",
        ]
        comment = "\n".join(f"# {line}".rstrip() for line in header)
        code = code.replace("\n\n\n\n", "\n\n\n")
        return f"{comment}\n{imports}\n{code}\n\n{MARK}{self._stored()}\n"

    def _stored(self) -> str:
        steps = [
            Step(call.binding.name, call.form, stack.only(call.member).to_json())
            for stack, call in (*self.earlier, (self.trial.judge.stack, self.trial.call))
        ]
        op, check = self.trial.judge.op.name, self.verdict.check
        stored = Stored(1, self.target.id, op, check, steps, self.repeats, self.before)
        return msgspec.json.encode(stored).decode()

    def _earlier_call(self, stack: Stack, call: Call) -> str:
        passed = ", ".join(map(printing.literal, self._arguments(stack, call).values()))
        source = dealing.source(self.trial.judge.op, stack, call.binding, call.form)
        return f"{source}\n\n\ntry:\n    call({passed})\nexcept Exception:\n    pass"

    def _test(self) -> tuple[dict[str, Any], list[Callable[..., Any]], str]:
        """The facts and functions that the test needs, and the test."""
        judge, member, name = self.trial.judge, self.trial.call.member, self.verdict.check
        must_answer = judge.refusal(member) is Refusal.WRONG and name not in ("crash", "hang")
        on_error, on_answer = "True" if must_answer else "", ""
        facts: dict[str, Any] = {}
        functions: list[Callable[..., Any]] = []
        lines: list[str] = []
        said = 'f"{type(error).__name__}: {normalise(str(error))}"'
        outcome = self.trial.outcome
        if name == "behaviour" and self.before:
            on_error, on_answer = ("", "True") if self.before.error else ("True", "")
        elif name == "wording" and self.before:
            functions, on_error = [normalise], f"{said} != {self.before.error!r}"
        elif isinstance(outcome, Raised) and not must_answer and name in _ABOUT_WORDS:
            functions, on_error = [normalise], f"normalise(str(error)) == {outcome.message!r}"
        elif name in ("support", "refusal"):
            on_error = "True"
        elif name == "removal" or (name == "validation" and judge.broken):
            on_error, on_answer = "", "True"
        elif name in ("shape", "validation"):
            on_answer = f"[o.shape for o in outputs] != {[s for s, _ in judge.layout.values()]}"
        elif name == "dtype":
            on_answer = (
                f"[o.dtype.name for o in outputs] != {[d for _, d in judge.layout.values()]}"
            )
        elif name == "input":
            on_answer = "any(now.tobytes() != before[name] for name, now in after.items())"
        elif checks := [check for check in judge.op.checks if check.name == name]:
            known = judge.known(member)
            needs = [need for check in checks for need in check.needs]
            facts = {n: known[n] for n in needs if n in known and n not in self.arguments}
            functions = [check.measure for check in checks]
            lines, on_answer = self._measuring(checks), "failed"
        return facts, functions, self._body(on_error, lines, on_answer, "expected" in facts)

    def _measuring(self, checks: Sequence[Check]) -> list[str]:
        layout = self.trial.judge.layout
        lines = [
            f'{name} = np.asarray(outputs[{index}], "{dtype}")'
            for index, (name, (_, dtype)) in enumerate(layout.items())
        ]
        lines += ['np.seterr(all="ignore")', "failed = False"]
        for check in checks:
            measure = check.measure.__name__
            lines += [
                f"worst = np.max({measure}({', '.join(check.needs)}))",
                f'print("{measure}:", worst)',
                f"failed |= not worst <= {self._limit(check):g}"
                if check.limit
                else "failed |= worst",
            ]
        return lines

    def _body(self, on_error: str, lines: list[str], on_answer: str, has_values: bool) -> str:
        def fail_if(condition: str) -> list[str]:
            leave = 'sys.exit("The defect shows.")'
            return {"": [], "True": [leave]}.get(condition, [f"if {condition}:", f"    {leave}"])

        values = 'expected, sep="\\n", ' if has_values else ""
        passed = [
            f"{name}.copy()"
            if self.verdict.check != "input" and self.repeats > 1 and hasattr(value, "ndim")
            else name
            for name, value in self.arguments.items()
        ]
        arrays = [name for name in self.trial.judge.stack.arrays if name in self.arguments]
        kept = ", ".join(f'"{name}": {name}.tobytes()' for name in arrays)
        return "\n".join(
            [
                *([f"before = {{{kept}}}"] if self.verdict.check == "input" else []),
                f"print({'expected: ' + self.expectation!r}, {values}flush=True)",
                "try:",
                f"    outputs, after = call({', '.join(passed)})",
                "except Exception as error:",
                '    print("came:", type(error).__name__, error)',
                *(f"    {line}" for line in fail_if(on_error)),
                "else:",
                '    print("came:", *map(repr, outputs), sep="\\n")',
                *(f"    {line}" for line in (*lines, *fail_if(on_answer))),
            ]
        )


def _spaced(block: str) -> str:
    return f"\n{block}\n" if block.startswith("def ") else block


def read(path: Path) -> Stored:
    """The case that a reproducer holds. Nothing in the file is run."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise UsageError(f"{path} is over {_LARGEST_FILE >> 20} MB, so it is no reproducer.")
        _, mark, rest = path.read_text("utf-8-sig").rpartition(MARK)
        if not mark:
            raise UsageError(f"{path} is no reproducer: it has no line that starts {MARK!r}.")
        stored = msgspec.json.decode(rest.partition("\n")[0], type=Stored)
    except (OSError, UnicodeError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"Cannot read the reproducer {path}: {error}") from error
    if stored.format != 1:
        raise UsageError(f"{path} has format {stored.format}, which needs a newer opconform.")
    return stored
