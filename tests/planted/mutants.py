"""A file target with every op, each with one fault in its values and one in its validation."""

import numpy as np

from opconform_cases.ops import OPS
from opconform_reference import RuleError


def _spoilt(answer):
    """Only the last entry changes: by a hundredth, or by one if it is an integer."""
    answer = np.array(answer)
    if answer.size:
        last = answer.flat[-1]
        answer.flat[-1] = last ^ True if answer.dtype.kind in "biu" else last * 1.01
    return answer


def _mutant(op):
    def function(*arguments, **options):
        try:
            answer = op.reference(*arguments, **options)
        except RuleError as error:
            if error.rule in op.value_rules:
                raise
            return (np.zeros(1),) * len(op.outputs)
        return (*answer[:-1], _spoilt(answer[-1])) if type(answer) is tuple else _spoilt(answer)

    return function


np.seterr(all="ignore")
globals().update({name: _mutant(op) for name, op in OPS.items()})
