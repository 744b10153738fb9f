"""igammac: the regularised upper incomplete gamma function."""

from opconform_cases import pointwise
from opconform_cases.points import GammaPairs
from opconform_reference import igammac

OP = pointwise.function(
    igammac,
    GammaPairs,
    stacks_per_compilation=3,
    budget=200,
    least=pointwise.through_log_gamma,
    is_open=pointwise.at_a_limit,
    more_checks=[pointwise.PROBABILITY],
    bindings=[
        *pointwise.tensorflow("igammac", "Igammac", "ax", half=True),
        *pointwise.scipy("gammaincc", "ax"),
    ],
)
