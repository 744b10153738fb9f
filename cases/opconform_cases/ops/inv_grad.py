"""inv_grad: the gradient of `inv`."""

import dataclasses

from opconform_cases import gradients
from opconform_cases.cotangents import Smooth
from opconform_cases.devices import Device
from opconform_cases.dtypes import NDArray
from opconform_cases.gradient_bounds import Conditioning, size
from opconform_cases.op import Backward
from opconform_cases.ops import inv
from opconform_cases.stack import Case
from opconform_reference import inv_grad


@dataclasses.dataclass(frozen=True)
class Regular(Smooth, inv.Inverted):
    """Square matrices, and whether to invert their adjoints."""


def bounds(case: Case, device: Device) -> list[NDArray]:
    a = Conditioning.of(case["input"], device)
    return [a.share * size(case["grad"]) / a.least**2]


OP = gradients.of(
    inv.OP, inv_grad, Regular, Backward(("input",)), bounds=bounds, stacks_per_compilation=5
)
