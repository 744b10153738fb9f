import functools
import sys

import pytest

from support import execute


@functools.cache
def _problem():
    # Asked in another process, since one that has started CUDA cannot fork workers.
    program = "from opconform.pool import gpu_problem; print(gpu_problem())"
    return execute(sys.executable, "-c", program).stdout.strip()


@pytest.fixture(autouse=True)
def needs_a_gpu():
    if _problem():
        pytest.skip(_problem())
