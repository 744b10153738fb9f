"""A file target with all six ops. It is sound unless PLANTED_FAULTS says otherwise."""

import sys
from pathlib import Path

import numpy as np
import scipy.special

from opconform_reference import cholesky, eye, lu, matrix_diag, matrix_diag_part  # noqa: F401
from opconform_reference.beta import betainc_shape

sys.path.insert(0, str(Path(__file__).parents[1]))
from planted import band_faults, factor_faults, other_faults  # noqa: F401
from planted.registry import IN_FILE

np.seterr(all="ignore")


def betainc(a, b, x):
    """SciPy's, which is quick and has findings of its own for faults to hide behind."""
    a, b = np.asarray(a, x.dtype), np.asarray(b, x.dtype)
    betainc_shape(a.shape, b.shape, x.shape)
    return scipy.special.betainc(*(v.astype("float64") for v in (a, b, x))).astype(x.dtype)


IN_FILE.plant(lambda name: sys.modules[__name__])
