"""Measures that several ops share.

Reproducers print these functions, so each uses only NumPy, as old as 1.19, and its neighbours.
"""

import numpy as np

from opconform_cases.dtypes import NDArray


def changed_entries(result: NDArray, expected: NDArray) -> NDArray:
    """Where the bits differ. Any NaN equals any NaN, but 0.0 is not -0.0."""
    if result.tobytes() == expected.tobytes():
        return np.zeros(result.shape, bool)
    if result.dtype.kind == "c":
        real = changed_entries(result.real, expected.real)
        return np.asarray(real | changed_entries(result.imag, expected.imag))
    bits = f"u{result.itemsize}"
    both_nan = (result != result) & (expected != expected)
    return np.asarray((result.view(bits) != expected.view(bits)) & ~both_nan)


def double(a: NDArray) -> NDArray:
    """An exact copy in double precision."""
    return a.astype("complex128" if a.dtype.kind == "c" else "float64")


def precision(a: NDArray) -> tuple[float, float, float]:
    """The epsilon, the smallest normal number and the largest number of the dtype of `a`."""
    if a.dtype.kind not in "fc":
        return 2.0**-7, 2.0**-126, 2.0**127  # bfloat16
    limits = np.finfo(a.dtype)
    return float(limits.eps), float(limits.tiny), float(limits.max)


def finite(a: NDArray) -> NDArray:
    """For each matrix, whether every entry is finite."""
    return np.asarray(np.isfinite(a).all(axis=(-2, -1)))


def unit(a: NDArray) -> NDArray:
    """For each matrix, a power of four that brings its largest entry near 1."""
    exponent = np.frexp(np.abs(a).max(axis=(-2, -1), keepdims=True))[1]
    return np.asarray(np.ldexp(1.0, -np.clip(exponent, -1000, 1000) // 2 * 2))


def norm1(a: NDArray) -> NDArray:
    """The largest column sum of each matrix."""
    return np.asarray(np.abs(a).sum(axis=-2).max(axis=-1))


def rounding(a: NDArray, size: NDArray, scale: NDArray) -> NDArray:
    """The unit of a residual: n eps `size`, plus what underflow can cost once times `scale`."""
    eps, tiny, _ = precision(a)
    n = a.shape[-1]
    return np.asarray(n * (eps * size + tiny * scale[..., 0, 0] + tiny * size))
