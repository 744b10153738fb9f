"""Reference implementations of the ops, written once against the array API.

Each function takes NumPy or CuPy arrays, computes in double precision, and answers in the dtype and
on the device of its input. An invalid input raises `RuleError`, which names the broken rule.
"""

from opconform_reference.band import matrix_diag, matrix_diag_part
from opconform_reference.beta import betainc
from opconform_reference.factor import cholesky, lu
from opconform_reference.identity import eye
from opconform_reference.rules import RuleError

__all__ = ["RuleError", "betainc", "cholesky", "eye", "lu", "matrix_diag", "matrix_diag_part"]
