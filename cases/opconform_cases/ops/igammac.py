"""igammac: the regularised upper incomplete gamma function."""

from opconform_cases import incomplete_gamma
from opconform_reference import igammac

OP = incomplete_gamma.function(igammac, raw="Igammac", scipy="gammaincc")
