"""Groups of dtypes by name, each with its plainest member first."""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

NDArray: TypeAlias = np.ndarray[Any, Any]

REAL = ("float32", "float64")
COMPLEX = ("complex64", "complex128")
INEXACT = (*REAL, *COMPLEX)
HALF = ("float16", "bfloat16")
INTEGER = ("int32", "int64", "int8", "int16", "uint8", "uint16", "uint32", "uint64")
EVERY = (*INEXACT, *HALF, *INTEGER, "bool")

# NumPy works out `dtype.name` afresh on every use, which is slow enough to show in a profile.
NAMES = {np.dtype(name): name for name in EVERY}
_finfo: Any = ml_dtypes.finfo
LIMITS = {name: _finfo(name) for name in (*INEXACT, *HALF)}

NOT_FINITE = "NaN or infinite entries"


def cast(values: NDArray, dtype: str) -> NDArray:
    """Round double-precision `values` to `dtype`, the same way in every release of NumPy."""
    with np.errstate(all="ignore"):
        return (values.astype("float32") if dtype == "bfloat16" else values).astype(dtype)


def range_classes(case: dict[str, Any]) -> list[str]:
    """Name what is unusual about the range of the entries of a case."""
    arrays = [a for a in case.values() if isinstance(a, np.ndarray) and NAMES[a.dtype] in LIMITS]
    if not arrays:
        return []
    sizes = np.concatenate([abs(a.astype(np.complex128)).ravel() for a in arrays])
    # Beyond this, a product of four entries is out of range.
    reach, finite = float(LIMITS[NAMES[arrays[0].dtype]].max) ** 0.25, np.isfinite(sizes)
    extreme = finite & ((sizes > reach) | ((sizes > 0) & (sizes < 1 / reach)))
    traits = {"very large or small entries": extreme.any(), NOT_FINITE: not finite.all()}
    return [trait for trait, holds in traits.items() if holds]
