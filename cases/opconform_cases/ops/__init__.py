"""The declarations. Each module of this package holds one, named `OP`."""

import importlib
import pkgutil
from typing import Any

from opconform_cases.op import Op

OPS: dict[str, Op[Any]] = {
    module.name: importlib.import_module(f"{__name__}.{module.name}").OP
    for module in pkgutil.iter_modules(__path__)
}
