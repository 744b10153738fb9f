"""Dealing the members of a stack out to bindings, and writing the source of each call."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from packaging.specifiers import SpecifierSet

from opconform_cases.dialects import Form
from opconform_cases.dtypes import NAMES, NDArray
from opconform_cases.op import Binding, Op, Role
from opconform_cases.stack import Stack, gathered, whole_name

# A removed binding needs few calls to say so: one in this many stacks that it could take.
_REMOVED_EVERY = 4


class Call(NamedTuple):
    """One member of a stack, passed to one binding in one form."""

    member: int
    binding: Binding
    form: Form


def bindings_for(op: Op[Any], framework: str, version: str, device: str) -> list[Binding]:
    """The bindings of `op` that a release of a framework has on a device."""
    return [
        binding
        for binding in op.all_bindings
        if (binding.dialect.name, binding.device) == (framework, device)
        and (not binding.versions or SpecifierSet(binding.versions).contains(version, True))
    ]


def deal(op: Op[Any], stack: Stack, bindings: Sequence[Binding], turn: int = 0) -> list[Call]:
    """The calls to make for `stack`. Its members take turns at every binding and form.

    A lone member goes every way. A binding that is expected to refuse gets one call at most.
    """
    case = gathered(stack.case())
    able = [b for b in bindings if _expresses(op, b, stack, case)]
    if not able:
        return []
    forms = _forms(op, stack, able[0].dialect.forms)
    calls, ways = [], []
    for binding in able:
        if binding.removed:
            calls += [Call(0, binding, forms[0])] if turn % _REMOVED_EVERY == 0 else []
        elif binding.dtypes and stack.dtype not in binding.dtypes:
            calls.append(Call(0, binding, forms[0]))
        else:
            own = [form for form in forms if form in binding.forms]
            if not _has_scalars(op, binding, stack):
                own = own[: 2 if binding.converts and stack.arrays else 1]
            ways += [(binding, form) for form in own]
    # Integers this large often crash or hang, which is costly, and do so whichever way they go.
    count = min(2, len(ways)) if stack.beyond_int32 else max(stack.size, len(ways))
    for index in range(count if ways else 0):
        calls.append(Call(index % stack.size, *ways[(turn + index) % len(ways)]))
    return calls


def _expresses(op: Op[Any], binding: Binding, stack: Stack, case: dict[str, Any]) -> bool:
    if stack.dtype not in binding.dialect.holds:
        return False
    for name, value in binding.implies.items():
        if case.get(name, op.defaults.get(name)) != value:
            return False
    if binding.only_with and case.keys().isdisjoint(binding.only_with):
        return False
    passable = all(name in binding.takes or name in binding.implies for name in case)
    return passable and binding.when(op.defaults | case)


def _forms(op: Op[Any], stack: Stack, forms: Sequence[Form]) -> list[Form]:
    barred = set()
    if stack.beyond_int32:
        barred.add("tensor")  # Making the tensor would fail or truncate, and the op be blamed.
    for name, value in (stack.arrays | stack.options).items():
        is_scalar = op.arguments.get(name) is Role.VALUE and value.ndim == (name in stack.arrays)
        if is_scalar and not _survives_python(value):
            barred.add("python")
    return [form for form in forms if form not in barred]


def _survives_python(value: NDArray) -> bool:
    """Whether TensorFlow turns these Python numbers back into the same bits.

    It caches scalars by equality, which confuses the two zeros, and it makes complex64 and
    bfloat16 by an arithmetic cast, which flushes subnormals. Neither is the doing of the op.
    """
    wide = value.astype(np.complex128).ravel().view(np.float64).tolist()
    least = 2.0**-126 if NAMES[value.dtype] in ("complex64", "bfloat16") else 0.0
    return not any(math.copysign(1, x) < 0 if x == 0 else abs(x) < least for x in wide)


def _has_scalars(op: Op[Any], binding: Binding, stack: Stack) -> bool:
    return any(role in (Role.INDEX, Role.VALUE) for _, role in _passed(op, binding, stack))


def _passed(op: Op[Any], binding: Binding, stack: Stack) -> tuple[tuple[str, Role], ...]:
    """The arguments of the call. Data that is not a scalar is a tensor in every form."""
    passed: list[tuple[str, Role]] = []
    given = {*map(whole_name, stack.arrays), *stack.options}
    for place, name in enumerate(binding.takes):
        role = op.arguments[name]
        if name in stack.arrays:
            passed.append((name, role if stack.arrays[name].ndim == 1 else Role.TENSOR))
        elif name in stack.options:
            is_list = isinstance(stack.options[name], list)
            passed.append((name, Role.LITERAL if role is Role.AXES and not is_list else role))
        elif name in given:
            passed += [(part, role) for part in stack.arrays if whole_name(part) == name]
        elif not given.isdisjoint(binding.positional[place:]) or (
            binding.explicit and op.defaults[name] is not None
        ):
            default = op.defaults[name]
            is_plain = default is None or (role is Role.AXES and isinstance(default, int))
            passed.append((name, Role.LITERAL if is_plain else role))
    return tuple(passed)


def options_with_defaults(op: Op[Any], stack: Stack) -> dict[str, Any]:
    """Every option that a call could need."""
    defaults = {
        name: np.array(value, stack.dtype) if op.arguments[name] is Role.VALUE else value
        for name, value in op.defaults.items()
        if name not in stack.options
    }
    # A worker takes a tuple for an array.
    return {k: list(v) if isinstance(v, tuple) else v for k, v in defaults.items()} | stack.options


def source(op: Op[Any], stack: Stack, binding: Binding, form: Form) -> str:
    """The function `call`, which takes NumPy arrays and plain options by name.

    It returns the outputs, and the tensors that it passed as they are after the call.
    """
    return _source(binding, form, _passed(op, binding, stack), len(op.outputs))


def parameters(op: Op[Any], stack: Stack, binding: Binding) -> list[str]:
    """The parameters of the function that `source` writes."""
    return [name for name, _ in _passed(op, binding, stack)]


@functools.cache
def _source(
    binding: Binding, form: Form, passed: tuple[tuple[str, Role], ...], outputs: int
) -> str:
    dialect = binding.dialect
    spellings = {
        Role.VALUE: {"python": "{}.tolist()", "numpy": "{}", "tensor": dialect.tensor}[form],
        Role.INDEX: {
            "python": "{}",
            "numpy": 'np.array({}, "int64")[()]',
            "tensor": dialect.tensor.replace("{}", 'np.array({}, "int32")'),
        }[form],
        Role.AXES: "tuple({})",
        Role.DTYPE: dialect.dtype,
    }
    as_they_are = binding.converts and form == "numpy"
    tensors = [name for name, role in passed if role is Role.TENSOR and not as_they_are]
    spelt = gathered({name: spellings.get(role, "{}").format(name) for name, role in passed})
    arguments = [
        (f"{binding.keywords[name]}=" if name in binding.keywords else "")
        + binding.spell.get(name, "{}").format(text if isinstance(text, str) else _listed(text))
        for name, text in spelt.items()
    ]
    call = f"{binding.name}({', '.join(filter(None, [*arguments, binding.extra]))})"
    body = [f"{name} = {binding.tensor.format(dialect.tensor.format(name))}" for name in tensors]
    body = [] if dialect.tensor == "{}" else body
    body += filter(None, [f"result = {call}", dialect.wait])
    after = ", ".join(f'"{name}": {dialect.fetch.format(name)}' for name in tensors)
    names = [name for name, _ in passed]
    returns = binding.returns.format(*(f"outputs[{place}]" for place in range(4)))
    dialect = dataclasses.replace(dialect, fetch=binding.fetch or dialect.fetch)
    return dialect.function(names, body, after, returns, several=outputs > 1 or bool(returns))


def _listed(parts: list[str]) -> str:
    return f"[{', '.join(parts)}]"
