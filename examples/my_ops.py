"""A kernel author's own implementations, to hold against the reference.

    opconform run --target examples/my_ops.py

Each function is named and called like the one in `opconform_reference`, and gets NumPy arrays. Ops
that the file lacks are skipped. NotImplementedError, or a keyword that a function does not have,
counts as unsupported. Any other exception is a refusal of the input.
"""

import numpy as np


def cholesky(a):
    """A right-looking factorisation in the input's own precision."""
    if a.dtype not in (np.float32, np.float64):
        raise NotImplementedError(a.dtype)
    if a.ndim < 2:
        raise ValueError("the input must be at least two-dimensional")
    if a.shape[-2] != a.shape[-1]:
        raise ValueError("the matrix must be square")
    work = np.tril(a)
    with np.errstate(all="ignore"):
        for j in range(a.shape[-1]):
            if not (work[..., j, j] > 0).all():
                raise ValueError("the matrix is not positive definite")
            work[..., j:, j] /= np.sqrt(work[..., j, j, None])
            column = work[..., j + 1 :, j]
            work[..., j + 1 :, j + 1 :] -= column[..., :, None] * column[..., None, :]
    return np.tril(work)
