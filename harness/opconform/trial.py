"""Running and judging single stacks, outside a sweep."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from opconform.prepared import request
from opconform.session import Session
from opconform_cases import stability
from opconform_cases.calls import Call
from opconform_cases.judge import Judge
from opconform_cases.op import Op
from opconform_cases.outcomes import Outcome, Verdict
from opconform_cases.stack import Stack


class Trial(NamedTuple):
    """One call, with what came of it."""

    judge: Judge
    call: Call
    outcome: Outcome
    verdicts: list[Verdict]

    @property
    def alone(self) -> Stack:
        """Its case, as a stack of one."""
        return self.judge.stack.only(self.call.member)

    def like(self, verdict: Verdict) -> Verdict | None:
        """Its verdict that belongs to the same finding as `verdict` and is as bad, if any."""
        wanted = (verdict.check, verdict.kind, verdict.cause)
        return next((v for v in self.verdicts if (v.check, v.kind, v.cause) == wanted), None)


def attempt(
    session: Session,
    op: Op[Any],
    stack: Stack,
    calls: Sequence[Call],
    seconds: float,
    earlier: Sequence[tuple[Stack, Call]] = (),
    topic: str = "",
) -> list[Trial]:
    """Make and judge `calls`, after some `earlier` ones whose outcomes do not matter."""
    requests = [request(op, before, [call]) for before, call in earlier]
    outcomes = session.run([*requests, request(op, stack, calls)], seconds, topic)[-1]
    judge, calls = Judge(op, stack), calls[: len(outcomes)]
    judged = zip(calls, outcomes, judge.judge(calls, outcomes), strict=True)
    return [Trial(judge, *one) for one in judged]


def repeat(
    session: Session,
    op: Op[Any],
    stack: Stack,
    calls: Sequence[Call],
    seconds: float,
    earlier: Sequence[tuple[Stack, Call]] = (),
) -> tuple[Trial, list[Trial]]:
    """Make a call once, and then as `attempt` does. Each later outcome is held to the first."""
    (first,) = attempt(session, op, stack, calls[:1], seconds)
    trials = attempt(session, op, stack, calls, seconds, earlier)
    for judge, call, outcome, verdicts in trials:
        both = [*first.verdicts, *verdicts]
        verdicts += stability.repeated(judge, call.member, (first.outcome, outcome), both)
    return first, trials
