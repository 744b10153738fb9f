"""Where the judge runs the reference."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from opconform_cases.dtypes import NDArray
from opconform_reference.backend import to_host


@dataclasses.dataclass(frozen=True)
class Device:
    """A way to move arrays to a device and back. The default is the host itself."""

    put: Callable[[NDArray], Any] | None = None
    get: Callable[[Any], NDArray] = to_host

    def run(self, reference: Callable[..., Any], *arrays: NDArray, **options: Any) -> NDArray:
        """Call a reference function there. It takes host arrays and returns one."""
        # Only recent releases of CuPy can hold bfloat16.
        dtypes = [*(array.dtype for array in arrays), options.get("dtype", "bool")]
        if self.put is None or any(dtype == "bfloat16" for dtype in dtypes):
            return np.asarray(reference(*arrays, **options))
        if not arrays:
            options["like"] = self.put(np.zeros(()))
        return self.get(reference(*map(self.put, arrays), **options))


HOST = Device()


@functools.cache
def gpu() -> Device:
    """The GPU, through CuPy. This starts CUDA, after which a fork of this process cannot use it.

    Raises RuntimeError, with the cause, if there is none.
    """
    try:
        import cupy
    except ImportError as error:
        raise RuntimeError(
            "CuPy cannot be imported. It comes with opconform's extras cuda12 and cuda13"
            f" ({str(error).strip().splitlines()[0]})"
        ) from error
    try:
        float(cupy.ones(2).sum())
    except Exception as error:
        raise RuntimeError(f"CuPy finds no working GPU: {error}") from error
    return Device(cupy.asarray)
