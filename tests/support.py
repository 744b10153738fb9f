"""Driving the real command line."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from opconform import environments
from opconform.specs import Spec
from opconform.tether import Tether

ROOT = Path(__file__).parents[1]
KERNELS = ROOT / "tests/planted/kernels.py"
CORE_OPS = ("betainc", "cholesky", "eye", "lu", "matrix_diag", "matrix_diag_part")
CORE = f"--op={','.join(CORE_OPS)}"


def execute(*command, env=None, cwd=None):
    command = [str(part) for part in command]
    environment = {**os.environ, "COLUMNS": "200", **(env or {})}
    return subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)


def opconform(*arguments, status=0, **options):
    done = execute(sys.executable, "-m", "opconform", *arguments, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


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
