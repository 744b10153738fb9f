"""erfinv: the inverse of the error function."""

from opconform_cases import pointwise
from opconform_cases.points import Signed
from opconform_reference import erfinv

OP = pointwise.function(
    erfinv,
    Signed,
    budget=50,
    bindings=[
        *pointwise.tensorflow("erfinv", "Erfinv", "x", half=False),
        *pointwise.mxnet("erfinv"),
        *pointwise.scipy("erfinv", "x"),
    ],
)
