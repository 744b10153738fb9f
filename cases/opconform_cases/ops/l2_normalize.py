"""l2_normalize: an array divided by its 2-norm, or by a floor where that is small."""

import dataclasses
import math

import numpy as np

from opconform_cases import norms, shared, wordings
from opconform_cases.devices import Device
from opconform_cases.dtypes import INEXACT, NDArray
from opconform_cases.fill import Shape
from opconform_cases.measures import precision
from opconform_cases.op import Binding, Op, Role
from opconform_cases.ops.vector_norm import Spanned
from opconform_cases.recipes import choice
from opconform_cases.stack import Case, Stack
from opconform_reference import l2_normalize
from opconform_reference.norms import of_vectors
from opconform_reference.shapes import plain_axes


@dataclasses.dataclass(frozen=True)
class Floored(Spanned):
    """Any number of axes, and the least square of the norm."""

    flaw: str | None = choice(*(None,) * 30, "axis range", "axis repeat")
    vector_order: str | None = choice(None)
    keepdims: bool | None = choice(None)
    epsilon: float | None = choice(None, None, None, 1e-4, 4.0)


def expand(recipe: Floored) -> Stack:
    stack = recipe.stack("x", of_matrices=False)
    return Stack.of(stack.arrays, **stack.options, epsilon=recipe.epsilon)


def shape(x: NDArray, axis: object) -> Shape:
    plain_axes(axis, x.ndim)
    return tuple(x.shape)


def facts(case: Case, device: Device) -> Case:
    x, floor = case["x"], math.sqrt(case["epsilon"])
    size, allowed = norms.estimated(x, of_vectors(x, 2, case["axis"]), device)
    allowed = allowed + precision(x)[0] * floor
    return norms.quotient_facts(x, np.maximum(size, floor), allowed) | {"length": size}


def exactly(case: Case) -> NDArray | None:
    size = norms.exact(case["x"], of_vectors(case["x"], 2, case["axis"]), case["length"])
    return None if size is None else np.maximum(size, math.sqrt(case["epsilon"]))


OP = Op(
    reference=l2_normalize,
    arguments={"x": Role.TENSOR, "axis": Role.LITERAL, "epsilon": Role.LITERAL},
    recipe=Floored,
    expand=expand,
    layout=shared.shaped(shape),
    facts=facts,
    checks=norms.quotient_checks("result", exactly),
    messages=wordings.of("axis_range", "axis_repeat"),
    bindings=[Binding("tf.linalg.l2_normalize", ("x", "axis", "epsilon"), dtypes=INEXACT)],
)
