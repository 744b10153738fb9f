"""Holding one outcome against another that should be the same."""

from typing import Any

import numpy as np

from opconform_cases.dtypes import EVERY
from opconform_cases.judge import Judge
from opconform_cases.measures import double
from opconform_cases.op import Refusal
from opconform_cases.outcomes import Outcome, Raised, Returned, Verdict
from opconform_cases.stack import Stack
from opconform_reference import RuleError

REPEAT = "repeat"

_MOST_ALONE = 4
_UNSTABLE = Verdict(REPEAT, "nondeterministic", "gives another answer when a call is repeated")
_OTHER = Verdict(REPEAT, "differs", "gives another answer, no worse, when a call is repeated")
_NOISY = Verdict(REPEAT, "differs", "gives other last bits when a call is repeated")


def disagree(one: Any, other: Any) -> bool:
    """Whether two lists of arrays, or names of errors, differ by far more than rounding."""
    if isinstance(one, str) or isinstance(other, str):
        return type(one) is not type(other) or one != other
    if [(a.shape, a.dtype) for a in one] != [(b.shape, b.dtype) for b in other]:
        return True
    for a, b in zip(one, other):  # noqa: B905  (reproducers run on Python 3.8)
        share = 0 if a.dtype.kind in "biu" else {2: 0.1, 4: 0.005, 8: 1e-05}[a.real.itemsize]
        a, b = double(a), double(b)
        finite = np.isfinite(a)
        if (finite != np.isfinite(b)).any():
            return True
        if (abs(a[finite] / 2 - b[finite] / 2) > share * abs(a[finite] / 2).max(initial=0)).any():
            return True
    return False


def _comparable(outcome: Outcome) -> Any:
    """What `disagree` takes, or None."""
    if isinstance(outcome, Returned):
        is_whole = all(o.data is not None and o.dtype in EVERY for o in outcome.outputs)
        return [output.array() for output in outcome.outputs] if is_whole else None
    return outcome.type if isinstance(outcome, Raised) else None


@np.errstate(all="ignore")
def repeated(
    judge: Judge, member: int, outcomes: tuple[Outcome, Outcome], verdicts: list[Verdict]
) -> list[Verdict]:
    """What to say of one call's two outcomes, given the verdicts on both."""
    first, again = map(_comparable, outcomes)
    if outcomes[0] == outcomes[1] or first is None or again is None or judge.absurd:
        return []
    if any(verdict.is_defect for verdict in verdicts):
        return []
    if not disagree(first, again):
        return [] if isinstance(first, str) else [_NOISY]
    # Where rounding decides, or an error bound holds both answers, noise explains any difference.
    is_bounded = any(name.startswith("allowed") for name in judge.facts)
    return [_OTHER if is_bounded or judge.refusal(member) is Refusal.ROUNDING else _UNSTABLE]


def unbatched(judge: Judge) -> Judge | None:
    """The judge of a stack whose members are the first entries of the first member's batch."""
    arrays = judge.stack.arrays
    lengths = {array.shape[1] for array in arrays.values() if array.ndim > 1}
    if not judge.is_plain or len(lengths) != 1 or (length := lengths.pop()) < 2:
        return None
    count = min(length, _MOST_ALONE)
    parts = {k: a[0, :count] if a.ndim > 1 else a[:1].repeat(count) for k, a in arrays.items()}
    alone = Judge(judge.op, Stack(parts, judge.stack.options))
    shapes = [(length, *shape) for shape, _ in alone.layout.values()]
    return alone if shapes == [shape for shape, _ in judge.layout.values()] else None


@np.errstate(all="ignore")
def against_batch(
    batch: Judge, alone: Judge, member: int, outcomes: tuple[Outcome, Outcome]
) -> list[Verdict]:
    """What to say of one entry's outcome in its batch and alone. Each is judged by itself too."""
    whole, part = map(_comparable, outcomes)
    if not isinstance(whole, list) or part is None or not all(a.ndim for a in whole):
        return []
    if any(len(a) <= member for a in whole) or not disagree([a[member] for a in whole], part):
        return []
    try:
        whole, own = batch.op.answer(batch.stack), alone.op.answer(alone.stack, member)
    except RuleError:
        return []
    # If the reference disagrees with itself too, the leading axis is no batch.
    if disagree([a[member] for a in whole], own):
        return []
    does = "refuses" if isinstance(part, str) else "gives another answer for"
    return [Verdict("batch", "differs", f"{does} an entry of a batch when that is passed alone")]
