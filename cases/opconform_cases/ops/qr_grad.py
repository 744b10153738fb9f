"""qr_grad: the gradient of `qr`, once its signs are chosen to make R's diagonal positive."""

import dataclasses

from opconform_cases import gradients, recipes, shared
from opconform_cases.cotangents import Smooth
from opconform_cases.devices import Device
from opconform_cases.dtypes import INEXACT, REAL, NDArray
from opconform_cases.gradient_bounds import Conditioning, size
from opconform_cases.op import Backward, Binding
from opconform_cases.ops import qr
from opconform_cases.recipes import choice
from opconform_cases.stack import Case
from opconform_reference import qr_grad


@dataclasses.dataclass(frozen=True)
class FullRank(Smooth, qr.Reflected):
    """Matrices of any two sides. The extra columns of a full Q have no gradient."""

    cols: int = recipes.side(33)
    full_matrices: bool | None = choice(None)


def bounds(case: Case, device: Device) -> list[NDArray]:
    a = case["input"]
    first = Conditioning.of(a[..., : a.shape[-2]], device)
    return [first.share * (size(case["grad_q"]) + size(a) * size(case["grad_r"])) / first.least]


_BACKWARD = Backward(("input",), ("grad_q", "grad_r"))


def _positive(signs: str) -> Backward:
    factors = f"(q * {signs}[..., None, :], r * {signs}[..., None])"
    return _BACKWARD._replace(outputs=f"(lambda q, r: {factors})(*{{}})")


_TF = _positive("tf.stop_gradient(tf.sign(tf.linalg.diag_part(r)))")
_MXNET = _positive("mx.np.sign(mx.np.diagonal(r, 0, -2, -1))")

OP = gradients.of(
    qr.OP,
    qr_grad,
    FullRank,
    _BACKWARD,
    stacks_per_compilation=5,
    bounds=bounds,
    bindings=[
        Binding("tf.linalg.qr", ("input",), dtypes=INEXACT, backward=_TF),
        Binding("mx.np.linalg.qr", ("input",), dtypes=REAL, backward=_MXNET, versions=shared.MX2),
    ],
)
