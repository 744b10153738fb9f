import functools
import hashlib
import itertools
import json

import numpy as np
import pytest

from opconform.sweep import Draw, request
from opconform_cases import matrices, simplify
from opconform_cases.calls import bindings_for, deal
from opconform_cases.dialects import DIALECTS
from opconform_cases.judge import Judge
from opconform_cases.op import Refusal
from opconform_cases.ops import OPS
from opconform_cases.stack import Stack

every_op = pytest.mark.parametrize("op", OPS.values(), ids=OPS)


@functools.cache
def lot(op, *draw):
    return Draw(*draw).recipes(op)


def recipes(op, lots=3, seed=0, max_dim=130):
    return [recipe for index in range(lots) for recipe in lot(op, seed, index, max_dim)]


@every_op
def test_the_seed_alone_decides_the_recipes(op):
    assert Draw(0, 0, 130).recipes(op) == recipes(op, 1) != recipes(op, 1, seed=1)


@every_op
def test_a_recipe_and_its_stack_survive_storage(op):
    for recipe in recipes(op):
        stored = op.recipe.from_list(json.loads(json.dumps(recipe.to_list())))
        stack = Stack.from_json(json.loads(json.dumps(op.expand(stored).to_json())))
        assert stack.fingerprints() == op.expand(recipe).fingerprints()


@every_op
def test_a_stored_recipe_with_a_foreign_option_is_refused(op):
    values = op.recipe().to_list()
    for wrong in (
        values[:-1],
        [*values[:-1], "no such option"],
        [values[0], *(10**9 if type(v) is int else v for v in values[1:])],
    ):
        with pytest.raises(ValueError, match=r"option|zip|Expected"):
            op.recipe.from_list(wrong)


@every_op
def test_every_plainer_recipe_expands(op):
    for recipe in recipes(op, 1, max_dim=5)[:12]:
        for name in op.recipe.options(5):
            assert all(op.expand(plainer).size >= 1 for plainer in recipe.plainer(name))


@every_op
def test_every_smaller_case_can_be_dealt_and_judged(op):
    """The shrinker cuts arrays without knowing the op, down to scalars."""
    stacks = [op.expand(recipe).only(0) for recipe in recipes(op, 1, max_dim=4)[:20]]
    for _ in range(4):
        stacks = [small for stack in stacks for small in simplify.smaller(op, stack, ())]
        stacks = list({repr(stack): stack for stack in stacks}.values())
        stacks = stacks[:: len(stacks) // 25 + 1]
        for stack in stacks:
            judge = Judge(op, stack)
            assert judge.refusal(0) in Refusal
            assert isinstance(judge.cause(0), str)
            for call in deal(op, stack, [b for b in op.all_bindings if b.mode == "eager"]):
                assert request(op, stack, [call]).calls


@every_op
def test_max_dim_bounds_valid_inputs(op):
    valid = [recipe for recipe in recipes(op, max_dim=3) if recipe.flaw is None]
    # A band of a 3x3 matrix has up to five diagonals.
    assert max(op.expand(recipe).longest_axis for recipe in valid) <= 5


@every_op
def test_each_frameworks_bindings_all_get_calls(op):
    stacks = [(op.expand(recipe), recipe.seed) for recipe in recipes(op, 8)]
    for name, dialect in DIALECTS.items():
        for device, mode in itertools.product([*dialect.devices][-1:], dialect.modes):
            bindings = bindings_for(op, name, "2.0.0b1", device, mode)
            calls = [call for stack, turn in stacks for call in deal(op, stack, bindings, turn)]
            assert {call.binding for call in calls} == set(bindings)


@every_op
def test_a_default_run_covers_the_whole_grid(op):
    for framework, version in (("tensorflow", "2.22.1"), ("mxnet", "2.0.0b1")):
        bindings, calls, reached = bindings_for(op, framework, version, "cpu"), 0, []
        for recipe in recipes(op, 20) if bindings else ():
            if calls < op.cases:
                calls += len(deal(op, op.expand(recipe), bindings, recipe.seed))
                reached.append(vars(recipe).items())
        missed = [point for point in op.points if not any(point.items() <= r for r in reached)]
        assert not (bindings and missed), f"{len(missed)} of {len(op.points)} on {framework}"


# What the recipes below expand to, on any machine and with any NumPy. Changing a generator changes
# its line, and stored baselines then gate that op on findings alone: say so in the changelog.
DIGESTS = {
    "betainc": "6d5205ce0ef0",
    "cholesky": "91a4dba904a6",
    "eye": "946b3c68871f",
    "lu": "4b016e98fe0a",
    "matrix_diag": "e12dd1192099",
    "matrix_diag_part": "cb6e81ff6f7a",
}


@every_op
def test_recipes_expand_to_the_same_bytes_everywhere(op):
    digest = hashlib.sha256()
    for seed in range(400):
        digest.update(b"".join(op.expand(op.recipe(seed).relative(0, 33)).fingerprints()))
    assert digest.hexdigest()[:12] == DIGESTS[op.name]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_conditioned_matrix_has_the_chosen_condition_number(dtype):
    common = {"side": 9, "dtype": dtype, "kind": "conditioned", "condition": 0.5}
    general = matrices.general(matrices.General(**common))
    hermitian = matrices.hermitian(matrices.Hermitian(**common))
    np.testing.assert_allclose(np.linalg.cond([general, hermitian]), 2**26, rtol=1e-3)
    np.testing.assert_array_equal(hermitian, hermitian.conj().swapaxes(-1, -2))
