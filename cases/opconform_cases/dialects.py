"""How each framework is spoken to, as source text.

Workers run this text and reproducers print it, so the two cannot disagree.
"""

import dataclasses
from typing import Literal, TypeAlias

from opconform_cases.dtypes import COMPLEX, EVERY

Form: TypeAlias = Literal["python", "numpy", "tensor"]
"""How scalars, indices and padding are passed. Each way reaches different code."""


@dataclasses.dataclass(frozen=True)
class Dialect:
    """The source text and habits of one framework."""

    name: str
    prefixes: tuple[str, ...]
    """The first part of its bindings' names."""
    setup: str
    version: str
    tensor: str
    """Makes a tensor of a NumPy array."""
    fetch: str
    """Makes a NumPy array of a tensor."""
    unsupported: str
    """Matches "Type: message" of an error that says that a dtype or an option is not there."""
    dtype: str = "{}"
    wait: str = ""
    """Waits for a call that runs in the background."""
    forms: tuple[Form, ...] = ("python", "numpy")
    holds: tuple[str, ...] = EVERY
    """The dtypes that its tensors can be asked to have."""


TENSORFLOW = Dialect(
    "tensorflow",
    prefixes=("tf",),
    setup="import tensorflow as tf",
    version="tf.__version__",
    tensor="tf.constant({})",
    fetch="{}.numpy()",
    unsupported=r"Could not find (valid )?device for node|attr 'T' of \w+ is not in the list",
    dtype="tf.as_dtype({})",
    forms=("python", "numpy", "tensor"),
)

MXNET = Dialect(
    "mxnet",
    prefixes=("mx",),
    setup="np.bool = bool  # MXNet uses this alias, which some releases of NumPy lack\n"
    "import mxnet as mx\n\n"
    "mx.npx.set_np()",
    version="mx.__version__",
    tensor="mx.np.array({0}, dtype={0}.dtype)",
    fetch="{}.asnumpy()",
    wait="mx.nd.waitall()",
    unsupported=r"only supports? (32-bit and 64-bit )?floating point|does not support \w+ type"
    r"|Unknown type enum|Invalid Input: '\w+', valid values are|^KeyError: <class 'numpy",
    holds=tuple(name for name in EVERY if name not in (*COMPLEX, "bfloat16")),
)

NUMPY = Dialect(
    "numpy",
    prefixes=("np", "scipy"),
    setup="import scipy.linalg\nimport scipy.special",
    version="np.__version__",
    tensor="np.array({})",
    fetch="{}",
    unsupported=r"is unsupported in linalg",
    holds=tuple(name for name in EVERY if name != "bfloat16"),
)

FILE = Dialect(
    "file",
    prefixes=("ops",),
    setup="",  # The target knows the path.
    version="ops.__name__",
    tensor="np.array({})",
    fetch="{}",
    unsupported=r"^NotImplementedError|is unsupported in linalg|data type 'bfloat16' not understood"
    r"|^TypeError: .*got an unexpected keyword argument",
)

DIALECTS = {dialect.name: dialect for dialect in (TENSORFLOW, MXNET, NUMPY, FILE)}
