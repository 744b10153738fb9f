"""Every op notices a fault in its values and one in its validation."""

import pytest

from opconform_cases.ops import OPS
from support import ROOT, opconform, results


@pytest.fixture(scope="module")
def mutated(tmp_path_factory):
    out = tmp_path_factory.mktemp("mutants")
    target = ROOT / "tests/planted/mutants.py"
    opconform("run", "--target", target, "--cases=200", "--max-dim=5", "--no-pinned", "--out", out)
    return results(out)["findings"]


@pytest.mark.parametrize("op", OPS)
def test_both_faults_are_found(mutated, op):
    kinds = {finding["kind"] for finding in mutated if finding["op"] == op}
    assert kinds & {"wrong_value", "inaccurate"}
    assert "missing_error" in kinds
