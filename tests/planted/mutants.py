"""A file target with every op, each with the same kind of fault. MUTATION names it."""

import functools
import os

import numpy as np

from opconform_cases.ops import OPS
from opconform_reference import RuleError


def _on_last_output(change):
    def mutation(op, *arguments, **options):
        answer = op.reference(*arguments, **options)
        *others, last = answer if type(answer) is tuple else [answer]
        return (*others, change(np.array(last))) if others else change(np.array(last))

    return mutation


@_on_last_output
def _spoilt(answer):
    """Only the last entry changes: by a hundredth, or by one if it is an integer."""
    if answer.size:
        last = answer.flat[-1]
        answer.flat[-1] = last ^ True if answer.dtype.kind in "biu" else last * 1.01
    return answer


def _spoilt_and_lenient(op, *arguments, **options):
    try:
        return _spoilt(op, *arguments, **options)
    except RuleError as error:
        if error.rule in op.value_rules:
            raise
        return (np.zeros(1),) * len(op.outputs)


def _turned(a):
    return a.swapaxes(-1, -2) if a.ndim > 1 and a.shape[-1] == a.shape[-2] else a


_MUTATIONS = {
    "values and validation": _spoilt_and_lenient,
    "sign": _on_last_output(np.negative),
    "transpose": _on_last_output(_turned),
    "conjugate": _on_last_output(np.conjugate),
    "zeros": _on_last_output(np.zeros_like),
}

np.seterr(all="ignore")
_mutation = _MUTATIONS[os.environ["MUTATION"]]
globals().update({name: functools.partial(_mutation, op) for name, op in OPS.items()})
