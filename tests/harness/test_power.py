"""Every planted fault turns the default gate red, with a reproducer that tells the builds apart."""

import functools
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from planted import band_faults, factor_faults, other_faults, tensorflow_faults  # noqa: F401
from planted.registry import IN_FILE, IN_TENSORFLOW
from support import CORE, KERNELS, ROOT, execute, interpreter, opconform, results


class Trials:
    """Gates one build, with one fault planted in each op at a time."""

    def __init__(self, faults, target, python, environment, folder):
        self.faults, self.python, self.environment = faults, python, environment
        self.folder = folder
        self.gate = ("gate", "--baseline", folder / "baseline.json", "--target", target)
        opconform(*self.gate, CORE, "--update", "--out", folder / "sound")

    @functools.cache  # noqa: B019  (it lives as long as the module's tests)
    def round(self, names):
        out, ops = self.folder / names[0], ",".join(self.faults[name][0] for name in names)
        environment = self.environment | {"PLANTED_FAULTS": ",".join(names)}
        opconform(*self.gate, "--op", ops, "--out", out, status=1, env=environment)
        return out

    def check(self, name):
        out = self.round(next(tuple(names) for names in self.faults.rounds() if name in names))
        op = self.faults[name][0]
        new = [f for f in results(out)["findings"] if f["status"] == "new" and f["op"] == op]
        assert new
        assert all(finding["kind"] != "nondeterministic" for finding in new)
        script = out / new[0]["reproducer"]
        with ThreadPoolExecutor(2) as threads:
            faulty, sound = threads.map(
                lambda environment: execute(self.python, script, env=environment),
                (self.environment | {"PLANTED_FAULTS": name}, {}),
            )
        assert sound.returncode == 0, sound.stdout + sound.stderr
        assert faulty.returncode != 0
        assert new[0]["kind"] in ("crash", "hang") or "The defect shows" in faulty.stderr


@pytest.fixture(scope="module")
def in_file(tmp_path_factory):
    return Trials(IN_FILE, KERNELS, sys.executable, {}, tmp_path_factory.mktemp("file"))


@pytest.fixture(scope="module")
def in_tensorflow(tmp_path_factory):
    python, environment = (
        interpreter("tensorflow"),
        {"PYTHONPATH": str(ROOT / "tests/planted/site")},
    )
    folder = tmp_path_factory.mktemp("tensorflow")
    return Trials(IN_TENSORFLOW, f"tensorflow@{python}", python, environment, folder)


def pytest_generate_tests(metafunc):
    """Each round costs a whole gate, so by default only every eighth is played."""
    faults = IN_FILE if "in_file" in metafunc.fixturenames else IN_TENSORFLOW
    rounds = faults.rounds()[:: 1 if metafunc.config.getoption("thorough") else 8]
    metafunc.parametrize("name", [name for names in rounds for name in names])


def test_a_fault_in_a_file_is_caught(in_file, name):
    in_file.check(name)


@pytest.mark.thorough
def test_a_fault_in_tensorflow_is_caught(in_tensorflow, name):
    in_tensorflow.check(name)
