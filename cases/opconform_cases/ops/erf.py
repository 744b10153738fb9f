"""erf: the error function."""

from opconform_cases import pointwise
from opconform_cases.points import Signed
from opconform_reference import erf

OP = pointwise.function(
    erf,
    Signed,
    budget=50,
    bindings=[
        *pointwise.tensorflow("erf", "Erf", "x", half=True),
        *pointwise.mxnet("erf"),
        *pointwise.scipy("erf", "x"),
    ],
)
