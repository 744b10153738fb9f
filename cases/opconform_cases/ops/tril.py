"""tril: zero all above one diagonal."""

from opconform_cases import layouts
from opconform_reference import tril

OP = layouts.triangle(tril, mxnet="")
