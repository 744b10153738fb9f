"""Driving the real command line."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

from opconform import environments
from opconform.specs import Spec
from opconform.tether import Tether

ROOT = Path(__file__).parents[1]
KERNELS = ROOT / "tests/planted/kernels.py"
CORE_OPS = ("betainc", "cholesky", "eye", "lu", "matrix_diag", "matrix_diag_part")
CORE = f"--op={','.join(CORE_OPS)}"


class Silent:
    """An observer of a run that shows nothing."""

    def announce(self, text):
        pass

    def progress(self, progress):
        pass


def execute(*command, env=None, cwd=None):
    command = [str(part) for part in command]
    environment = {**os.environ, "COLUMNS": "200", **(env or {})}
    return subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)


def opconform(*arguments, status=0, **options):
    done = execute(sys.executable, "-m", "opconform", *arguments, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextlib.contextmanager
def running(*arguments, env=None, **options):
    """A command in the background. Its errors can be read once it has ended."""
    command = [sys.executable, "-m", "opconform", *map(str, arguments)]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen(command, env={**os.environ, **(env or {})}, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition, process=None):
    """Wait for something that must come, while `process` lives."""
    for _ in range(2_400):
        if value := condition():
            return value
        assert process is None or process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    raise TimeoutError


def tagged(tag):
    """The living processes that have `tag` in their environment."""
    found = psutil.process_iter(["environ", "status"])
    return [
        p
        for p in found
        if (p.info["environ"] or {}).get("TEST_TAG") == str(tag) and p.info["status"] != "zombie"
    ]


def assert_none_left(tag):
    psutil.wait_procs(tagged(tag), timeout=15)
    assert [process.cmdline() for process in tagged(tag)] == []


def results(folder):
    return json.loads((folder / "results.json").read_text())


def interpreter(target):
    with Tether() as tether, environments.interpreter(Spec.parse(target), tether, print) as python:
        return python


def kernel_file(folder, source, name="my_ops.py"):
    """A file target that has NumPy as np and the reference as ref."""
    path = folder / name
    header = "import os, time\nimport numpy as np\nimport opconform_reference as ref\n"
    path.write_text(header + textwrap.dedent(source))
    return path
