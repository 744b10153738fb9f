"""digamma: the derivative of `lgamma`."""

from opconform_cases import pointwise, shared
from opconform_cases.points import Arguments
from opconform_reference import digamma

OP = pointwise.function(
    digamma,
    Arguments,
    budget=50,
    bindings=[
        *pointwise.tensorflow("digamma", "Digamma", "x", half=True),
        *pointwise.mxnet("digamma", shared.MX2),
        *pointwise.scipy("digamma", "x"),
    ],
)
