import pytest

from support import opconform


@pytest.fixture(scope="session")
def default_run(tmp_path_factory):
    """The folder of a default run on the real frameworks, with pinned cases off."""
    out = tmp_path_factory.mktemp("default")
    opconform("run", "--no-pinned", "--out", out)
    return out
