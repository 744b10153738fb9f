"""QR, singular value and eigenvalue decompositions, from the array library's own solvers.

Those can hang on an infinity and overflow near the ends of the range. So each matrix is scaled
first, and one that is not finite never reaches them: all its outputs are NaN.
"""

import math
from typing import Any

from opconform_reference import backend
from opconform_reference.backend import Array
from opconform_reference.band import matrix_diag
from opconform_reference.rules import Shape
from opconform_reference.shapes import (
    matrix_shape,
    require_exact_rank,
    require_option,
    require_shape,
    square_shape,
)
from opconform_reference.work import (
    Work,
    adjoined,
    exponent_of,
    identity_like,
    main_diagonal,
    offsets,
    shifted,
)


class Tamed:
    """Double-precision matrices that are safe to hand to a solver."""

    def __init__(self, a: Array) -> None:
        self._xp = xp = backend.namespace(a)
        self._finite = xp.all(xp.isfinite(a), axis=(-2, -1), keepdims=True)
        self.exponent = exponent_of(a)
        self.matrices = xp.where(self._finite, shifted(a, -self.exponent), 0.0)

    def factor(self, x: Array) -> Array:
        """Matrices that do not depend on the scale, with NaN for each that was not finite."""
        return self._xp.where(self._finite, x, math.nan)

    def scaled(self, x: Array) -> Array:
        """Matrices that grow with the scale."""
        return self.factor(shifted(x, self.exponent))

    def values(self, x: Array) -> Array:
        """Vectors that grow with the scale."""
        return self.scaled(x[..., None])[..., 0]


def qr_shapes(input: Array, full_matrices: bool) -> list[Shape]:
    """The shapes of Q and R."""
    *batch, rows, cols = matrix_shape(input)
    inner = rows if full_matrices else min(rows, cols)
    return [(*batch, rows, inner), (*batch, inner, cols)]


@backend.quietly()
def qr(input: Array, full_matrices: bool = False) -> tuple[Array, Array]:
    """Q with orthonormal columns and upper triangular R, with `A = Q R`."""
    work = Work(input)
    shapes, tamed = qr_shapes(work.arrays[0], full_matrices), Tamed(work.arrays[0])
    mode = "complete" if full_matrices else "reduced"
    q, r = backend.decompose("qr", tamed.matrices, shapes, mode=mode)
    return work.answer(tamed.factor(q)), work.answer(work.xp.triu(tamed.scaled(r)))


def svd_shapes(tensor: Array, full_matrices: bool = False, compute_uv: bool = True) -> list[Shape]:
    """The shapes of s, and of U and V if they are wanted."""
    *batch, rows, cols = matrix_shape(tensor)
    count = min(rows, cols)
    vectors = [(*batch, n, n if full_matrices else count) for n in (rows, cols)]
    return [(*batch, count), *(vectors if compute_uv else ())]


@backend.quietly()
def svd(tensor: Array, full_matrices: bool = False, compute_uv: bool = True) -> Any:
    """Falling singular values s, and U and V with `A = U diag(s) Vᴴ`. Without `compute_uv`, s."""
    if not compute_uv:
        return svdvals(tensor)
    work = Work(tensor)
    s, u, v = svd_shapes(work.arrays[0], full_matrices)
    tamed, shapes = Tamed(work.arrays[0]), [u, s, (*v[:-2], v[-1], v[-2])]
    left, values, right = backend.decompose(
        "svd", tamed.matrices, shapes, full_matrices=full_matrices
    )
    vectors = (work.answer(tamed.factor(x)) for x in (left, adjoined(right)))
    return work.real_answer(tamed.values(values)), *vectors


@backend.quietly()
def svdvals(a: Array) -> Array:
    """The singular values, largest first.

    >>> svdvals([[0.0, 3.0], [4.0, 0.0]]).tolist()
    [4.0, 3.0]
    """
    work = Work(a)
    shapes, tamed = svd_shapes(work.arrays[0], compute_uv=False), Tamed(work.arrays[0])
    return work.real_answer(tamed.values(backend.decompose("svdvals", tamed.matrices, shapes)[0]))


def eigen_shapes(tensor: Array) -> list[Shape]:
    """The shapes of the eigenvalues and the eigenvectors."""
    shape = square_shape(tensor)
    return [shape[:-1], shape]


@backend.quietly()
def eigh(tensor: Array, *, upper: bool = False) -> tuple[Array, Array]:
    """Rising eigenvalues of Hermitian matrices, and orthonormal eigenvectors as columns.

    Only the lower triangle is read, or the upper with `upper`.
    """
    work = Work(tensor)
    shapes, tamed = eigen_shapes(work.arrays[0]), _hermitian(work.arrays[0], upper)
    values, vectors = backend.decompose("eigh", tamed.matrices, shapes)
    return work.real_answer(tamed.values(values)), work.answer(tamed.factor(vectors))


@backend.quietly()
def eigvalsh(tensor: Array, *, upper: bool = False) -> Array:
    """The eigenvalues of `eigh` alone."""
    work = Work(tensor)
    shapes, tamed = eigen_shapes(work.arrays[0])[:1], _hermitian(work.arrays[0], upper)
    return work.real_answer(tamed.values(backend.decompose("eigvalsh", tamed.matrices, shapes)[0]))


def _hermitian(a: Array, upper: bool) -> Tamed:
    is_read = offsets(a) >= 0 if upper else offsets(a) <= 0
    return Tamed(backend.namespace(a).where(is_read, a, adjoined(a)))


@backend.quietly()
def eig(tensor: Array) -> tuple[Array, Array]:
    """Complex eigenvalues in no order, and eigenvectors of length 1 as columns."""
    work = Work(tensor)
    eigen_shapes(work.arrays[0])
    tamed = Tamed(work.arrays[0])
    # LAPACK's own driver balances the matrix first, which can ruin the residual of a vector.
    t, q = backend.schur_on_host(tamed.matrices)
    values, vectors = tamed.values(main_diagonal(t)), tamed.factor(q @ _triangular_vectors(t))
    return work.complex_answer(values), work.complex_answer(vectors)


def _triangular_vectors(t: Array) -> Array:
    """Unit eigenvectors of upper triangular matrices with entries near 1, a row at a time."""
    xp, values = backend.namespace(t), main_diagonal(t)[..., None, :]
    x = xp.zeros_like(t) + identity_like(t)
    for i in range(t.shape[-1] - 2, -1, -1):
        gaps = values[..., i + 1 :] - values[..., i : i + 1]
        gaps = xp.where(xp.abs(gaps) < 2.0**-53, 2.0**-53, gaps)
        row = t[..., i : i + 1, i + 1 :] @ x[..., i + 1 :, i + 1 :]
        x[..., i : i + 1, i + 1 :] = row / gaps
        x = x / xp.sqrt(xp.sum(xp.abs(x) ** 2, axis=-2, keepdims=True))
    return x


def eigvals(tensor: Array) -> Array:
    """The eigenvalues of `eig` alone."""
    return eig(tensor)[0]


def hermitian_tridiagonal(alpha: Array, beta: Array) -> Array:
    """The full matrix of `eigh_tridiagonal`, in double precision."""
    work = Work(alpha, beta)
    (alpha, beta), xp = work.arrays, work.xp
    require_exact_rank(1, alpha, beta)
    require_shape("beta", beta, (max(alpha.shape[0] - 1, 0),))
    main = matrix_diag(xp.astype(xp.real(alpha), alpha.dtype))
    return main + matrix_diag(beta, 1) + matrix_diag(xp.conj(beta), -1) if beta.shape[0] else main


def selection(values: Array, select: str, select_range: Any) -> slice:
    """Which of all the rising eigenvalues `eigh_tridiagonal` returns."""
    require_option("select", select, select in ("a", "v", "i"))
    if select == "a":
        return slice(None)
    is_pair = select_range is not None and len(select_range) == 2
    require_option("select_range", select_range, is_pair and select_range[0] <= select_range[1])
    low, high = select_range
    if select == "i":
        require_option("select_range", select_range, low >= 0 and high < values.shape[0])
        return slice(low, high + 1)
    require_option("select_range", select_range, low < high)
    xp = backend.namespace(values)
    return slice(int(xp.count_nonzero(values <= low)), int(xp.count_nonzero(values <= high)))


def eigh_tridiagonal(
    alpha: Array,
    beta: Array,
    eigvals_only: bool = True,
    select: str = "a",
    select_range: Any = None,
    tol: float | None = None,
) -> Any:
    """`eigh` of one matrix with the diagonal `alpha` and the superdiagonal `beta`.

    `select` takes all ("a"), those in the interval (low, high] ("v"), or those from index low to
    index high ("i"). The answer is as accurate as it can be, whatever `tol` allows.
    """
    work = Work(alpha, beta)
    values, vectors = eigh(hermitian_tridiagonal(*work.arrays))
    chosen = range(values.shape[0])[selection(values, select, select_range)]
    index = work.xp.arange(chosen.start, chosen.stop, device=backend.device_of(values))
    values = work.real_answer(work.xp.take(values, index))
    return values if eigvals_only else (values, work.answer(work.xp.take(vectors, index, axis=1)))
