"""eigh: eigenvalues and eigenvectors of Hermitian matrices, reading one triangle."""

from opconform_cases import shared, spectra, surveys, wordings
from opconform_cases.dense import Symmetric, symmetric
from opconform_cases.dtypes import REAL
from opconform_cases.op import Binding, Op, Role
from opconform_cases.shared import REAL_AS_COMPLEX, TF_FLOATS
from opconform_cases.spectra import EIGH_LIMIT
from opconform_reference import eigh
from opconform_reference.decompositions import eigen_shapes
from opconform_reference.work import real_name

OP = Op(
    reference=eigh,
    arguments={"tensor": Role.TENSOR, "upper": Role.LITERAL},
    outputs=("e", "v"),
    recipe=Symmetric,
    expand=symmetric,
    stacks_per_compilation=8,
    layout=shared.shaped(eigen_shapes, e=real_name, v=str),
    facts=spectra.eigh_facts,
    batched=True,
    checks=[
        *spectra.hermitian_value_checks("e"),
        spectra.eigenvector_check(EIGH_LIMIT),
        spectra.orthonormal("eigenvectors", "v", EIGH_LIMIT),
    ],
    value_rules=("finite",),
    refusal=shared.refusal_unless("ordinary"),
    lists_every_rule=True,
    messages=wordings.of("rank", "square", "finite"),
    survey=surveys.conditioning,
    bindings=[
        *spectra.hermitian_bindings("eigh"),
        Binding(
            "tf.raw_ops.SelfAdjointEigV2",
            keywords={"tensor": "input"},
            dtypes=TF_FLOATS,
            departures=(REAL_AS_COMPLEX,),
        ),
        Binding(
            "mx.nd.linalg.syevd",
            ("tensor",),
            dtypes=REAL,
            returns="{1}, {0}.swapaxes(-1, -2)",
            departures=(shared.NOT_EMPTY,),
            **shared.AS_ND,
        ),
        shared.removed("SelfAdjointEig", tensor="input"),
        shared.removed("BatchSelfAdjointEig", tensor="input"),
        shared.removed("BatchSelfAdjointEigV2", tensor="input"),
    ],
)
