"""igamma: the regularised lower incomplete gamma function."""

from opconform_cases import pointwise
from opconform_cases.points import GammaPairs
from opconform_reference import igamma

OP = pointwise.function(
    igamma,
    GammaPairs,
    stacks_per_compilation=3,
    budget=200,
    least=pointwise.through_log_gamma,
    is_open=pointwise.at_a_limit,
    more_checks=[pointwise.PROBABILITY],
    bindings=[
        *pointwise.tensorflow("igamma", "Igamma", "ax", half=True),
        *pointwise.scipy("gammainc", "ax"),
    ],
)
