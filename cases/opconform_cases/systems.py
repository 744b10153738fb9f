"""The judge of every op that solves or inverts. Each has only to say what its system is."""

import numpy as np

from opconform_cases import shared
from opconform_cases.devices import Device
from opconform_cases.dtypes import NDArray
from opconform_cases.measures import adjoint_of, double, norm1, plainly_singular, precision
from opconform_cases.op import Check, Refusal
from opconform_cases.shared import HIDES_NAN
from opconform_cases.stack import Case, arrays_of
from opconform_cases.system_measures import (
    inverse_residual,
    needlessly_unsolved,
    solve_residual,
    solved_nan,
    solved_singular,
    unsolved,
)
from opconform_reference.decompositions import svdvals
from opconform_reference.solves import lu_reconstruct


def facts(
    device: Device,
    like: NDArray,
    system: NDArray,
    right: NDArray | None,
    bulk: NDArray | None = None,
) -> Case:
    """The facts of `system @ X = right` in the precision of `like`. None stands for the identity.

    An op that is given factors passes the product of their sizes as `bulk`.
    """
    (eps, tiny, most), system, n = precision(like), double(system), system.shape[-1]
    right = np.eye(n) if right is None else double(right)
    size = norm1(system if bulk is None else bulk)
    size = np.where(size < most / 128, size, np.inf)
    least = device.answer(svdvals, {"a": system}).min(axis=-1, initial=np.inf)
    growth = norm1(right) / least * np.fmax(size, 1)
    solvable = (least > 30 * n * (eps * size + tiny)) & (growth < most / 1024)
    batch = solvable.shape
    return {
        "system": np.broadcast_to(system, (*batch, n, n)),
        "right": np.broadcast_to(right, (*batch, *right.shape[-2:])),
        "bulk": np.broadcast_to(size, batch),
        "solvable": solvable,
    }


def factored_facts(case: Case, device: Device) -> Case:
    """The facts of an op that takes the outputs of `lu`."""
    packed = double(case["lower_upper"])
    system, bulk = (
        device.answer(lu_reconstruct, {"lower_upper": factors, "perm": case["perm"]})
        for factors in (packed, abs(packed))
    )
    return facts(device, case["lower_upper"], system, case.get("rhs"), bulk)


def triangular_facts(case: Case, device: Device, matrix: NDArray, rhs: NDArray) -> Case:
    """The facts of an op with the options `lower` and `adjoint`."""
    read = (np.tril if case["lower"] else np.triu)(double(matrix))
    return facts(device, matrix, adjoint_of(read) if case["adjoint"] else read, rhs)


def refusal(case: Case) -> Refusal:
    """Only a zero row or column makes a matrix singular in any arithmetic."""
    if case["solvable"].all():
        return Refusal.WRONG
    return Refusal.RIGHT if plainly_singular(case["system"]).any() else Refusal.ROUNDING


def checks(*, inverse: bool = False, factors: bool = False) -> list[Check]:
    """The checks. An op that `factors` its matrices must notice a singular one."""
    says = "returns NaN or infinities for a matrix that is singular, or nearly"
    singular = Check(
        "singularity", solved_singular, "accepts a singular matrix", "an error", "missing_error"
    )
    return [
        Check("solution", needlessly_unsolved, "returns NaN or infinities", "a finite answer"),
        shared.residual(
            "solution",
            inverse_residual if inverse else solve_residual,
            "returns a matrix that is no inverse" if inverse else "returns a false solution",
            f"A X equal to {'the identity' if inverse else 'B'} within rounding",
            30,
        ),
        *([singular] if factors else []),
        Check("NaN", unsolved, says, "an error", "differs"),
        Check("propagation", solved_nan, HIDES_NAN, "an error, or an answer that is not finite"),
    ]


def scipy_takes(case: Case) -> bool:
    """SciPy reads a vector in its own way, and takes batches only in recent releases."""
    return shared.lapack_takes(case) and all(a.ndim == 2 for a in arrays_of(case))


def index_variant(case: Case) -> str:
    """`lu` gives its row indices in either of two dtypes."""
    return "int64 row indices" if case["perm"].dtype == np.int64 else ""
