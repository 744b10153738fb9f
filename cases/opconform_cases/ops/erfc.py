"""erfc: the complementary error function."""

from opconform_cases import pointwise
from opconform_cases.points import Signed
from opconform_reference import erfc

OP = pointwise.function(
    erfc,
    Signed,
    budget=50,
    bindings=[*pointwise.tensorflow("erfc", "Erfc", "x", half=True), *pointwise.scipy("erfc", "x")],
)
