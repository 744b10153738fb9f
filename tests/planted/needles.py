"""A file target with every op, each wrong only on inputs with certain traits.

NEEDLES names a file that gives the traits of each op. With FAMILY=needles an input that has them
all gets a wrong shape. With FAMILY=ramps each trait that it has makes its error larger.
"""

import functools
import json
import os
from pathlib import Path

import numpy as np

from opconform_cases.dtypes import FLOATING, LIMITS, range_classes
from opconform_cases.ops import OPS


def traits(op, arguments, options):
    """What kernels branch on: dtype, rank, size, range and options."""
    arrays = [a for a in arguments if isinstance(a, np.ndarray)]
    a = max(arrays, key=np.size) if arrays else op.reference(*arguments, **options)
    a = np.asarray(a[0] if isinstance(a, tuple) else a)
    side = a.shape[-1] if a.ndim else 1
    words = sorted(f"{k}={v}" if isinstance(v, str | bool) else k for k, v in options.items())
    return [a.dtype.name, a.ndim, side.bit_length(), range_classes({"a": a}), words]


def _faulty(op, wanted, *arguments, **options):
    answer = op.reference(*arguments, **options)
    first, *others = answer if type(answer) is tuple else [answer]
    lacking = sum(a != b for a, b in zip(traits(op, arguments, options), wanted, strict=True))
    first = np.asarray(first)
    if os.environ["FAMILY"] == "needles":
        first = first if lacking else first[None]
    elif first.dtype.name in FLOATING:
        first = (first * (1 + float(LIMITS[first.dtype.name].eps) * 300 / 4**lacking)).astype(
            first.dtype
        )
    return (first, *others) if others else first


if "NEEDLES" in os.environ:
    np.seterr(all="ignore")
    for name, wanted in json.loads(Path(os.environ["NEEDLES"]).read_text()).items():
        globals()[name] = functools.partial(_faulty, OPS[name], wanted)
