"""banded_triangular_solve: triangular systems given by their diagonals."""

import dataclasses

import numpy as np

from opconform_cases import shared, systems, wordings
from opconform_cases.dense import RHS_FLAWS
from opconform_cases.dtypes import INEXACT, NDArray
from opconform_cases.fill import Shape
from opconform_cases.matrices import general
from opconform_cases.op import Binding, Op, Role, named
from opconform_cases.ops.triangular_solve import Substituted
from opconform_cases.recipes import choice
from opconform_cases.stack import Stack, by_name
from opconform_reference import banded_triangular_solve
from opconform_reference.banded import banded_system
from opconform_reference.solves import system_shape


@dataclasses.dataclass(frozen=True)
class Narrow(Substituted):
    """Triangular systems, and how many diagonals they have."""

    flaw: str | None = choice(*(None,) * 50, "vector", "scalar", "none", "many", *RHS_FLAWS)
    unread: str | None = choice(None)
    count: int = choice(2, 1, 2, 3, 5, 200)


def expand(recipe: Narrow) -> Stack:
    a, n = general(recipe), recipe.side
    rhs = recipe.beside(a)
    if a.ndim > 2:
        count = {"none": 0, "many": n + 1}.get(recipe.flaw or "", min(recipe.count, n))
        d = (np.arange(count)[::-1] if recipe.lower is False else -np.arange(count))[:, None]
        # The padding holds the entries that wrap around.
        a = a[..., np.arange(n), (np.arange(n) + d) % max(n, 1)]
    return Stack.of({"bands": a, "rhs": rhs}, lower=recipe.lower, adjoint=recipe.adjoint)


def shape(bands: NDArray, rhs: NDArray, lower: bool) -> Shape:
    full = system_shape(*banded_system(bands, rhs, lower), broadcast=True)
    return full[:-1] if rhs.ndim == 1 else full


_NARROWER = (
    shared.NOT_EMPTY,
    shared.narrower(
        "takes no more bands than rows",
        lambda case: case["bands"].shape[-2] > case["bands"].shape[-1],
    ),
)
_OPTIONS = ("lower", "adjoint")

OP = Op(
    reference=banded_triangular_solve,
    arguments={"bands": Role.TENSOR, "rhs": Role.TENSOR} | dict.fromkeys(_OPTIONS, Role.LITERAL),
    recipe=Narrow,
    expand=expand,
    layout=shared.shaped(shape),
    facts=lambda case, device: systems.triangular_facts(
        case, device, *by_name(banded_system, case)
    ),
    checks=systems.checks(),
    value_rules=("singular",),
    refusal=systems.refusal,
    variant=lambda case: "a vector as right-hand side" if case["rhs"].ndim == 1 else "",
    messages=wordings.of("rank", "empty", "rhs_rows", "batch", "singular"),
    bindings=[
        Binding(
            "tf.linalg.banded_triangular_solve",
            ("bands", "rhs", *_OPTIONS),
            dtypes=INEXACT,
            departures=_NARROWER,
        ),
        Binding(
            "tf.raw_ops.BandedTriangularSolve",
            keywords={"bands": "matrix"} | named("rhs", *_OPTIONS),
            dtypes=INEXACT,
            departures=_NARROWER,
            when=lambda case: case["rhs"].ndim != 1,
        ),
    ],
)
