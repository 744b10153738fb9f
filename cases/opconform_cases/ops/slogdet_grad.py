"""slogdet_grad: the gradient of the logarithm that `slogdet` returns."""

import dataclasses

from opconform_cases import gradients
from opconform_cases.cotangents import Smooth
from opconform_cases.dense import Dense
from opconform_cases.devices import Device
from opconform_cases.dtypes import NDArray
from opconform_cases.gradient_bounds import Conditioning, size
from opconform_cases.gradients import real
from opconform_cases.op import Backward
from opconform_cases.ops import slogdet
from opconform_cases.stack import Case
from opconform_reference import slogdet_grad


@dataclasses.dataclass(frozen=True)
class Regular(Smooth, Dense):
    """Square matrices."""


def bounds(case: Case, device: Device) -> list[NDArray]:
    a = Conditioning.of(case["input"], device)
    return [a.share * size(case["grad"], 0) / a.least]


_BACKWARD = Backward(("input",))

OP = gradients.of(
    slogdet.OP,
    slogdet_grad,
    Regular,
    _BACKWARD,
    stacks_per_compilation=5,
    bounds=bounds,
    differentiated=slice(1, 2),
    bindings=gradients.bindings(slogdet.OP, _BACKWARD, lambda binding: real(binding, "{}[1]")),
)
