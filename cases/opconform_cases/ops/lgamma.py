"""lgamma: the logarithm of the size of the gamma function."""

from opconform_cases import pointwise
from opconform_cases.points import Arguments
from opconform_reference import lgamma

OP = pointwise.function(
    lgamma,
    Arguments,
    budget=50,
    bindings=[
        *pointwise.tensorflow("lgamma", "Lgamma", "x", half=True),
        *pointwise.mxnet("gammaln"),
        *pointwise.scipy("gammaln", "x"),
    ],
)
