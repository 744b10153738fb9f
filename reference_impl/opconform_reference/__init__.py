"""Reference implementations of the ops, written once against the array API.

Each function takes NumPy or CuPy arrays, computes in double precision, and answers in the dtype and
on the device of its input. An invalid input raises `RuleError`, which names the broken rule.
"""

from opconform_reference.arrange import (
    adjoint,
    band_part,
    diagflat,
    matrix_transpose,
    tensor_diag,
    tensor_diag_part,
    tril,
    triu,
)
from opconform_reference.band import matrix_diag, matrix_diag_part, matrix_set_diag
from opconform_reference.banded import (
    banded_triangular_solve,
    tridiagonal_matmul,
    tridiagonal_solve,
)
from opconform_reference.beta import betainc
from opconform_reference.contractions import einsum, tensordot
from opconform_reference.decompositions import (
    eig,
    eigh,
    eigh_tridiagonal,
    eigvals,
    eigvalsh,
    qr,
    svd,
    svdvals,
)
from opconform_reference.determinants import det, logdet, slogdet
from opconform_reference.factor import cholesky, lu
from opconform_reference.gamma import igamma, igammac, lbeta
from opconform_reference.gradients import (
    band_part_grad,
    betainc_grad,
    cholesky_grad,
    det_grad,
    eigvalsh_grad,
    inv_grad,
    matrix_diag_grad,
    matrix_diag_part_grad,
    matrix_set_diag_grad,
    qr_grad,
    slogdet_grad,
    solve_grad,
    svd_grad,
    triangular_solve_grad,
)
from opconform_reference.hurwitz import polygamma, zeta
from opconform_reference.identity import eye
from opconform_reference.least_squares import cond, lstsq, matrix_rank, pinv
from opconform_reference.matrix_functions import expm, logm, sqrtm
from opconform_reference.norms import (
    global_norm,
    l2_normalize,
    matrix_norm,
    norm,
    normalize,
    vector_norm,
)
from opconform_reference.products import (
    cross,
    matmul,
    matrix_power,
    matvec,
    multi_dot,
    outer,
    trace,
    vecdot,
)
from opconform_reference.rules import RuleError
from opconform_reference.solves import (
    cholesky_solve,
    inv,
    lu_matrix_inverse,
    lu_reconstruct,
    lu_solve,
    solve,
    tensorinv,
    tensorsolve,
    triangular_solve,
)
from opconform_reference.special import digamma, erf, erfc, erfinv, lgamma

__all__ = [
    "RuleError",
    "adjoint",
    "band_part",
    "band_part_grad",
    "banded_triangular_solve",
    "betainc",
    "betainc_grad",
    "cholesky",
    "cholesky_grad",
    "cholesky_solve",
    "cond",
    "cross",
    "det",
    "det_grad",
    "diagflat",
    "digamma",
    "eig",
    "eigh",
    "eigh_tridiagonal",
    "eigvals",
    "eigvalsh",
    "eigvalsh_grad",
    "einsum",
    "erf",
    "erfc",
    "erfinv",
    "expm",
    "eye",
    "global_norm",
    "igamma",
    "igammac",
    "inv",
    "inv_grad",
    "l2_normalize",
    "lbeta",
    "lgamma",
    "logdet",
    "logm",
    "lstsq",
    "lu",
    "lu_matrix_inverse",
    "lu_reconstruct",
    "lu_solve",
    "matmul",
    "matrix_diag",
    "matrix_diag_grad",
    "matrix_diag_part",
    "matrix_diag_part_grad",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_set_diag",
    "matrix_set_diag_grad",
    "matrix_transpose",
    "matvec",
    "multi_dot",
    "norm",
    "normalize",
    "outer",
    "pinv",
    "polygamma",
    "qr",
    "qr_grad",
    "slogdet",
    "slogdet_grad",
    "solve",
    "solve_grad",
    "sqrtm",
    "svd",
    "svd_grad",
    "svdvals",
    "tensor_diag",
    "tensor_diag_part",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "triangular_solve",
    "triangular_solve_grad",
    "tridiagonal_matmul",
    "tridiagonal_solve",
    "tril",
    "triu",
    "vecdot",
    "vector_norm",
    "zeta",
]
