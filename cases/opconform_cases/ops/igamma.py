"""igamma: the regularised lower incomplete gamma function."""

from opconform_cases import incomplete_gamma
from opconform_reference import igamma

OP = incomplete_gamma.function(igamma, raw="Igamma", scipy="gammainc")
