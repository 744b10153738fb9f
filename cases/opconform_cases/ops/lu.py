"""lu: factor with partial pivoting. Judged by its residual, since pivots may rightly differ."""

import dataclasses

import numpy as np

from opconform_cases import lu_measures as measures
from opconform_cases import matrices, shared
from opconform_cases.dtypes import INEXACT, LIMITS, NAMES
from opconform_cases.measures import finite
from opconform_cases.op import Binding, Check, Departure, Layout, Op, Refusal, Role, named
from opconform_cases.recipes import choice
from opconform_cases.stack import Case, Stack
from opconform_reference import lu
from opconform_reference.factor import check_index_dtype, check_square


@dataclasses.dataclass(frozen=True)
class Pivoted(matrices.General):
    """General matrices, and the dtype of their row indices."""

    indices: str | None = choice(*(None, "int32", "int64") * 20, "int16", "float32")


def expand(recipe: Pivoted) -> Stack:
    return Stack.of({"input": matrices.general(recipe)}, output_idx_type=recipe.indices)


def layout(case: Case) -> Layout:
    a, indices = case["input"], case["output_idx_type"]
    check_square(a.shape)
    check_index_dtype(indices)
    return {"lu": (a.shape, NAMES[a.dtype]), "p": (a.shape[:-1], indices)}


def refusal(case: Case) -> Refusal:
    a = case["input"]
    if not a.size or measures.safely_invertible(a).all():
        return Refusal.WRONG
    return Refusal.RIGHT if measures.plainly_singular(a).any() else Refusal.ROUNDING


def exact_residual(case: Case, where: tuple[int, ...]) -> float:
    return shared.exact_residual(
        *measures.lu_terms(*(case[n][where] for n in ("input", "lu", "p")))
    )


_DTYPES = (*INEXACT, "float16")

OP = Op(
    reference=lu,
    arguments={"input": Role.TENSOR, "output_idx_type": Role.DTYPE},
    outputs=("lu", "p"),
    recipe=Pivoted,
    expand=expand,
    cases=10_000,
    layout=layout,
    checks=[
        Check("permutation", measures.not_a_permutation, "returns indices that are no permutation"),
        Check("factors", measures.needlessly_overflowed, "returns NaN or infinite factors"),
        Check(
            "factors",
            measures.lu_residual,
            "returns factors whose product is not the input",
            limit=30,
            confirm=exact_residual,
        ),
        Check(
            "overflow",
            measures.overflowed,
            "returns NaN or infinite factors of a nearly singular matrix",
            "undecided",
        ),
        Check("multipliers", measures.large_multipliers, "does not pivot on the largest entry"),
        Check(
            "singularity", measures.hidden_singularity, "accepts a singular matrix", "missing_error"
        ),
        Check("propagation", measures.lost_nan, "turns NaN or an infinity into finite factors"),
    ],
    value_rule="singular",
    refusal=refusal,
    classify=lambda case, where: matrices.scale_class(case["input"][where]),
    messages={
        "rank": shared.RANK_MESSAGES,
        "square": shared.SQUARE_MESSAGES,
        "singular": (r"Input is not invertible",),
        "index_dtype": (r"Value for attr 'output_idx_type'",),
    },
    bindings=[
        Binding("tf.linalg.lu", ("input",), named("output_idx_type"), dtypes=_DTYPES),
        Binding("tf.raw_ops.Lu", keywords=named("input", "output_idx_type"), dtypes=_DTYPES),
        Binding(
            "scipy.linalg.lu",
            ("input",),
            dtypes=INEXACT,
            extra="p_indices=True, check_finite=False",
            when=lambda case: NAMES[case["input"].dtype] in INEXACT,
            returns='np.tril({0}[1], -1) + {0}[2], np.argsort({0}[0]).astype("int32")',
            departures=(
                Departure("singularity", "factors singular matrices too"),
                Departure("validation", "factors oblong matrices too", ("square",)),
            ),
        ),
    ],
)
