"""Where the judge runs the reference."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from opconform_cases.dtypes import NDArray
from opconform_cases.stack import Case, arrays_of, by_name
from opconform_reference.backend import to_host


@dataclasses.dataclass(frozen=True)
class Device:
    """A way to move arrays to a device and back. The default is the host itself."""

    put: Callable[[NDArray], Any] | None = None
    get: Callable[[Any], NDArray] = to_host

    def answer(self, reference: Callable[..., Any], case: Case) -> Any:
        """What a reference function makes of a case there: a host array, or a tuple of them."""
        # Only recent releases of CuPy can hold bfloat16.
        dtypes = [*(array.dtype for array in arrays_of(case)), case.get("dtype", "bool")]
        if self.put is None or any(dtype == "bfloat16" for dtype in dtypes):
            return by_name(reference, case)
        placed = {name: self._placed(value) for name, value in case.items()}
        # The reference reads its padding on the host. An op without arrays is told where to answer.
        kept = {name: case[name] for name in ("padding_value",) if name in case}
        result = by_name(reference, placed | kept | {"like": self.put(np.zeros(()))})
        return tuple(map(self.get, result)) if isinstance(result, tuple) else self.get(result)

    def _placed(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._placed(part) for part in value]
        return self.put(value) if self.put and isinstance(value, np.ndarray) else value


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
