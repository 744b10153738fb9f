"""Writing values and functions out as Python source."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

_WIDTH = 96


def number(value: Any) -> str:
    """The shortest text that reads back as the same NumPy scalar."""
    if value.dtype.kind == "c":
        real, imag = number(value.real), number(value.imag)
        return f"{real}{'' if imag.startswith('-') else '+'}{imag}j"
    if value.dtype.name == "bfloat16":
        return repr(float(value))
    text = str(value)
    # Python reads it as a double, and rounding twice can land on the neighbour.
    if value.dtype.kind == "f" and value == value and value.dtype.type(float(text)) != value:
        return repr(float(value))
    return text


def literal(value: Any) -> str:
    """An expression for an option or an array, right to the last bit but for NaN payloads."""
    value = np.asarray(value) if isinstance(value, np.generic) else value
    if not isinstance(value, np.ndarray):
        return re.sub(r"^(-?)inf$", r"\1np.inf", repr(value))
    if not value.size:
        return f'np.zeros({value.shape}, "{value.dtype.name}")'
    text = f'np.array({_nested(value)}, "{value.dtype.name}")'
    return "\n    ".join(textwrap.wrap(text, _WIDTH, break_on_hyphens=False))


def _nested(array: Any) -> str:
    if array.ndim:
        return f"[{', '.join(_nested(part) for part in array)}]"
    value = array[()]
    if value.dtype.kind == "c":
        parts = np.array([value.real, value.imag])
        # Python's a+bj is a sum, which loses signed zeros and spreads NaN.
        if not np.isfinite(parts).all() or (np.signbit(parts) & (parts == 0)).any():
            return f"complex({_nested(parts[0])}, {_nested(parts[1])})"
    return number(value).replace("nan", "np.nan").replace("inf", "np.inf")


def definitions(functions: Iterable[Callable[..., Any]]) -> list[str]:
    """The source of `functions` and of all that they call, helpers first, without annotations."""
    found: dict[str, str] = {}

    def visit(function: Callable[..., Any]) -> None:
        if function.__name__ in found:
            return
        tree = ast.parse(inspect.getsource(function)).body[0]
        assert isinstance(tree, ast.FunctionDef)
        tree.returns = None
        for argument in tree.args.args:
            argument.annotation = None
        names = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]
        used = [
            function.__globals__.get(n) for n in names if n not in function.__code__.co_varnames
        ]
        for helper in (*(function.__defaults__ or ()), *used):
            if inspect.isfunction(helper) and helper is not function:
                visit(helper)
        found[function.__name__] = ast.unparse(tree)

    for function in functions:
        visit(function)
    return list(found.values())
