"""Making the op `<op>_grad` of an op: its inputs with cotangents, its judge and its bindings.

Only valid inputs are generated, since the op itself is what refuses the others.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opconform_cases import estimates, exact_gradients, recipes, spectra
from opconform_cases.devices import Device
from opconform_cases.dtypes import COMPLEX, HALF, INEXACT, NDArray, cast
from opconform_cases.estimates import error_ratio, estimate, gross_error
from opconform_cases.exact_gradients import Forward
from opconform_cases.fill import Bits, scaled
from opconform_cases.measures import adjoint_of, double
from opconform_cases.op import Backward, Binding, Check, Layout, Op, Refusal, Role
from opconform_cases.recipes import choice
from opconform_cases.stack import Case, Stack, dtype_of
from opconform_reference import RuleError
from opconform_reference.gradients import summed_to
from opconform_reference.shapes import require_shape

LIMIT = 30


@dataclasses.dataclass(frozen=True)
class Cotangents(recipes.Recipe):
    """Goes before the recipe of an op, among the bases of that of its gradient."""

    flaw: str | None = choice(None)
    dtype: str = choice(*INEXACT)
    cotangent: str = choice("ones", "integers", "random", "random", "one entry")

    def cotangents(self, number: int, shape: tuple[int, ...], dtype: str) -> NDArray:
        """The members of one cotangent."""
        bits = Bits(self.seed + 9 + number)
        values = bits.signed(shape, dtype in COMPLEX)
        if self.cotangent == "one entry":
            chosen = bits.uniform(shape)
            most = chosen.max(axis=tuple(range(1, len(shape))), keepdims=True, initial=0)
            values = np.where(chosen == most, values, 0)
        plain = {"ones": np.ones(shape), "integers": np.rint(scaled(values, 5.0)) + 0.0}
        return cast(plain.get(self.cotangent, values), dtype)


@dataclasses.dataclass(frozen=True)
class Smooth(Cotangents):
    """Finite matrices in range, whose gradients mostly exist."""

    members = 3
    most_entries = 3_000

    side: int = recipes.side(33)
    scale: float = choice(*(0.0,) * 6, 0.1, -0.1)
    condition: float = choice(0.1, 0.2, 0.4)
    spoil: str | None = choice(None)
    kind: str = choice("integers", "random", "random", "conditioned", "dominant", "permutation")

    @classmethod
    def cover(cls) -> list[dict[str, Any]]:
        """The usual points, and large matrices that single precision can be judged on."""
        fields = cls.options(recipes.DEFAULT_MAX_DIM)
        kind = next(kind for kind in ("dominant", "banded", "random") if kind in fields["kind"])
        clear = {"kind": kind, "batch": (), "scale": 0.0, "spoil": None, "cotangent": "one entry"}
        sides = [{name: n for name in ("side", "cols") if name in fields} for n in (17, 33)]
        large = [clear | side | {"dtype": dtype} for side in sides for dtype in INEXACT]
        return [*super().cover(), *large]


@dataclasses.dataclass(frozen=True)
class Moved(Cotangents):
    """Entries that an op only moves."""

    dtype: str = choice(*INEXACT * 2, *HALF)
    values: str = choice("small", "full")


@dataclasses.dataclass(frozen=True)
class MovedBand(Moved):
    """The same for a band, with few enough choices of its ends for a grid to visit each."""

    one_end: int = choice(*range(0, 256, 37))
    other_end: int = choice(*range(0, 256, 37))
    padding: str | None = choice(None, "small")
    reach: str = choice("one")


class Conditioning(NamedTuple):
    """Figures of each matrix of a batch, shaped to broadcast with matrices."""

    values: NDArray
    """The singular values, as a row."""
    top: NDArray
    least: NDArray
    noise: NDArray
    """One unit of rounding in the matrix."""
    share: NDArray
    """That unit over the least singular value, or infinity where no gradient is left to judge."""

    @classmethod
    def of(cls, a: NDArray, device: Device) -> "Conditioning":
        """Those of `a`."""
        values, top, noise, _ = (x[..., None, :] for x in spectra.singular(a, device))
        least = values.min(axis=-1, keepdims=True, initial=np.inf)
        return cls(values, top, least, noise, clear(noise / least))


def clear(share: NDArray) -> NDArray:
    """A relative error, or infinity where it is too large for a first-order bound."""
    return np.where(share < 0.1 / LIMIT, share, np.inf)


def size(a: NDArray, axes: int = 2) -> NDArray:
    """The Frobenius norm of the last `axes` axes, shaped to broadcast with matrices."""
    return np.asarray((abs(double(a)) ** 2).sum(axis=tuple(range(-axes, 0))) ** 0.5)[
        ..., None, None
    ]


def least_gap(values: NDArray) -> NDArray:
    """The least distance between neighbours in each row of sorted values."""
    return np.asarray(abs(np.diff(values)).min(axis=-1, keepdims=True, initial=np.inf))


def system_bounds(matrices: NDArray, case: Case, device: Device) -> list[NDArray]:
    """The `bounds` of a solve with `matrices`, summed over what broadcasts."""
    a = Conditioning.of(matrices, device)
    by_rhs = a.share * size(case["grad"]) / a.least
    both = (by_rhs * size(case["rhs"]) / a.least, matrices), (by_rhs, case["rhs"])
    return [summed_to(allowed, (*like.shape[:-2], 1, 1)) for allowed, like in both]


def real(binding: Binding, outputs: str) -> str:
    """`outputs` for real numbers, which TensorFlow returns in the complex dtype of its input."""
    return f"tf.math.real({outputs})" if binding.dialect.name == "tensorflow" else outputs


def hermitian_error(result: NDArray, expected: NDArray, allowed: NDArray) -> NDArray:
    """The error of the Hermitian part. How it is shared between the triangles is a convention."""
    return error_ratio((double(result) + adjoint_of(double(result))) / 2, expected, allowed)


def gross_hermitian_error(result: NDArray, expected: NDArray, allowed: NDArray) -> NDArray:
    """That error, where not even the first digit is right."""
    return gross_error((double(result) + adjoint_of(double(result))) / 2, expected, allowed)


def bindings(
    forward: Op[Any], backward: Backward, outputs: Callable[[Binding], str] = lambda b: "{}"
) -> list[Binding]:
    """Those of `forward` that can be differentiated. `outputs` is that of `Backward`."""
    return [
        dataclasses.replace(
            binding,
            backward=backward._replace(outputs=outputs(binding)),
            dtypes=tuple(dtype for dtype in binding.dtypes if dtype in INEXACT),
            returns="",
        )
        for binding in forward.bindings
        if binding.dialect.pullback
        and not (binding.removed or binding.only_with or binding.fetch)
        and binding.spell.keys().isdisjoint(backward.inputs)
    ]


def of(
    forward: Op[Any],
    reference: Callable[..., Any],
    recipe: type[Cotangents],
    backward: Backward,
    *,
    bounds: Callable[[Case, Device], Sequence[Any]] | None = None,
    hermitian: bool = False,
    differentiated: slice = slice(None),
    **fields: Any,
) -> Op[Any]:
    """The declaration of a gradient. `fields` replace those that it would get.

    `bounds` gives, for each gradient, the error that one unit of rounding explains. Without it the
    op only moves data. `differentiated` tells which outputs of `forward` have cotangents.
    """
    roles = {**forward.arguments, **dict.fromkeys(backward.cotangents, Role.TENSOR)}
    arguments = {name: roles[name] for name in inspect.signature(reference).parameters}
    outputs = {name: _output(backward, name) for name in backward.inputs}

    def cotangent_layout(case: Case) -> Layout:
        layout = [*forward.layout(forward.defaults | case).values()][differentiated]
        return dict(zip(backward.cotangents, layout, strict=True))

    def expand(recipe: Cotangents) -> Stack:
        stack = forward.expand(recipe)
        layout = enumerate(cotangent_layout(stack.case()).items())
        more = {k: recipe.cotangents(n, (stack.size, *shape), d) for n, (k, (shape, d)) in layout}
        return Stack(stack.arrays | more, stack.options)

    def layout(case: Case) -> Layout:
        for name, (shape, _) in cotangent_layout(case).items():
            require_shape(name, case[name], shape)
        return {output: (case[name].shape, dtype_of(case)) for name, output in outputs.items()}

    checks = [
        check
        for name in backward.inputs
        for check in _checks(backward, name, bounds and forward.name, hermitian)
    ]
    declared: dict[str, Any] = {
        "outputs": tuple(outputs.values()),
        "cases": 600,
        "facts": functools.partial(_facts, reference, backward, bounds),
        "checks": checks,
        "value_rules": (*forward.value_rules, "singular"),
        "refusal": lambda case: Refusal.WRONG if case["exists"].all() else Refusal.ROUNDING,
        "classify": lambda case, where: "",
        "variant": lambda case: "complex entries" if bounds and dtype_of(case) in COMPLEX else "",
        "messages": forward.messages,
        "bindings": bindings(forward, backward),
    }
    return Op(
        reference=reference,
        arguments=arguments,
        recipe=recipe,
        expand=expand,
        layout=layout,
        **declared | fields,
    )


def _output(backward: Backward, name: str) -> str:
    return f"by_{name}" if backward.inputs[1:] else "result"


def _facts(
    reference: Callable[..., Any],
    backward: Backward,
    bounds: Callable[[Case, Device], Sequence[Any]] | None,
    case: Case,
    device: Device,
) -> Case:
    wide = case | {name: double(case[name]) for name in (*backward.inputs, *backward.cotangents)}
    errors = bounds(case, device) if bounds else [0.0] * len(backward.inputs)
    try:
        answer = device.answer(reference, wide)
        expected = answer if isinstance(answer, tuple) else [answer]
    except RuleError:
        expected, errors = [wide[name] for name in backward.inputs], [np.inf] * len(errors)
    facts: Case = {}
    for name, values, allowed in zip(backward.inputs, expected, errors, strict=True):
        facts |= estimate(values, np.broadcast_to(allowed, values.shape), suffix=f"_{name}")
    return facts | {"exists": np.array(all(np.isfinite(allowed).all() for allowed in errors))}


def _checks(backward: Backward, name: str, forward: str | None, hermitian: bool) -> list[Check]:
    def exactly(case: Case, where: tuple[int, ...]) -> Any:
        if not forward:
            return case[f"expected_{name}"][where]
        if hermitian:
            case = case | {name: spectra.hermitian(case[name], case["upper"])}
        function: Forward = getattr(exact_gradients, forward)
        return exact_gradients.derivative(function, backward, case, name, where)

    what = f"values for {name}" if backward.inputs[1:] else "values"
    measures = (gross_hermitian_error, hermitian_error) if hermitian else (gross_error, error_ratio)
    return estimates.near_at(LIMIT, exactly, _output(backward, name), what, f"_{name}", measures)[
        :2
    ]
