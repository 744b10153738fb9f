"""triu: zero all below one diagonal."""

from opconform_cases import layouts, shared
from opconform_reference import triu

OP = layouts.triangle(triu, mxnet=shared.MX2)
