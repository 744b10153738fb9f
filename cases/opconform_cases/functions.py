"""Inputs and facts of the functions of a matrix."""

import dataclasses
from typing import Any

import numpy as np

from opconform_cases import recipes
from opconform_cases.dense import Dense
from opconform_cases.devices import Device
from opconform_cases.dtypes import NDArray
from opconform_cases.measures import double, finite, misfit, norm1, precision, rounding, unit
from opconform_cases.op import Departure
from opconform_cases.recipes import choice
from opconform_reference.decompositions import svdvals


@dataclasses.dataclass(frozen=True)
class Argument(Dense):
    """Square matrices, mostly with eigenvalues right of zero. These ops are slow on large ones."""

    members = 2
    most_entries = 600

    side: int = recipes.side(33)
    kind: str = choice(
        *("integers", "random", "dominant", "dominant", "dominant", "near identity", "graded"),
        *("conditioned", "triangular", "symmetric", "skew", "orthogonal", "diagonal", "defective"),
        *("low rank", "zero"),
    )
    scale: float = choice(*(0.0,) * 14, 0.2, -0.2, 0.6, -0.6, 0.9, -0.9)


def resolvent(a: NDArray, like: NDArray, device: Device) -> tuple[NDArray, NDArray]:
    """Whether no rounding can give a matrix an eigenvalue at or left of zero.

    Also the condition of its logarithm, |A| times the integral of |(A + t)⁻¹|² over t from 0.
    """
    eps, tiny, most = precision(like)
    is_finite = finite(a)
    a = np.where(is_finite[..., None, None], a, 0)
    scale, n = unit(a), a.shape[-1]
    a = a * scale
    size = norm1(a)[..., None]
    steps = size * np.append(0, 4.0 ** np.arange(-16, 3))
    t = np.sort(np.concatenate([steps, np.fmax(-np.linalg.eigvals(a).real, 0)], axis=-1))
    least = device.answer(svdvals, {"a": a[..., None, :, :] + t[..., None, None] * np.eye(n)})[
        ..., -1
    ]
    is_clear = (least > 1000 * n * (eps * size + tiny * scale[..., 0])).all(axis=-1)
    heights = least**-2.0
    integral = (np.diff(t) * np.maximum(heights[..., 1:], heights[..., :-1])).sum(axis=-1)
    roomy = size[..., 0] / scale[..., 0, 0] < most / 128
    return is_finite & is_clear & roomy, size[..., 0] * integral


def root_residual(input: NDArray, result: NDArray, misfit: Any = misfit) -> NDArray:
    """|X X - A| in units of n eps |X|^2, which is all that the Schur method can promise."""
    scale = unit(double(input))
    x = double(result) * np.sqrt(scale)
    error = norm1(misfit(x, x, double(input) * scale))
    judged = finite(double(input)) & (norm1(x) < 1e150)
    return np.where(judged, error / rounding(input, norm1(x) ** 2, scale), 0)


def not_principal(result: NDArray, ordinary: NDArray) -> NDArray:
    """Where a root has an eigenvalue left of zero, though the principal one clearly has none."""
    x = np.where((ordinary & finite(double(result)))[..., None, None], double(result), 0)
    return np.asarray((np.linalg.eigvals(x * unit(x)).real < 0).any(axis=-1))


def has_nan(a: NDArray) -> NDArray:
    """For each matrix, whether it holds NaN."""
    return np.asarray(np.isnan(double(a)).any(axis=(-2, -1)))


COMPLEX_IF_NEEDED = Departure("dtype", "returns a complex answer where there is no real one")
