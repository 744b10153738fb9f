"""The commands of the README and the guides, run as they are written but for their size."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import ops_page
from support import ROOT, interpreter, tagged

SHRINK = """\
import os, re, sys

words = sys.argv[1:]
if words[0] in ("run", "gate", "fuzz"):
    words = [re.sub(r"^\\d+[mh]$", "1s", word) for word in words]
    words += ["--max-dim=2"] + ["--cases=40"] * ("--budget" not in words)
    words += ["--op=cholesky,det"] * ("--op" not in words and not any(".py" in w for w in words))
    words += ["--target=mxnet"] * ("--target" not in words)
os.execv(sys.executable, [sys.executable, "-m", "opconform", *words])
"""


def blocks(page):
    return re.findall(r"(?s)```sh\n(.*?)```", (ROOT / page).read_text())


def shell(script, folder):
    """A command that the page says exits 1 must do so, and every other must exit 0."""
    tools = folder / "tools"
    tools.mkdir()
    (tools / "opconform").write_text(f"#!{sys.executable}\n{SHRINK}")
    (tools / "opconform").chmod(0o755)
    path = os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "HEAD": "127.0.0.1", "TEST_TAG": str(folder)}
    script = re.sub(
        r"(?m)^(.*?) +# exits 1.*", r"status=0; \1 || status=$?; test $status = 1", script
    )
    with (folder / "log").open("w") as log:
        done = subprocess.run(
            ["bash", "-exc", script], cwd=folder, env=environment, stdout=log, stderr=log
        )
    for process in tagged(folder):
        with contextlib.suppress(psutil.Error):
            process.kill()
    assert done.returncode == 0, (folder / "log").read_text()[-4000:]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/gate.md", "docs/fuzz.md", "docs/compatibility.md"]
)
def test_the_commands_of_a_page_work_in_their_order(tmp_path, page):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/venv").symlink_to(interpreter("mxnet").parents[1])
    script = "".join(block for block in blocks(page) if "venv .venv" not in block)
    shell(f"git init -q\n{script}", tmp_path)


def test_the_readme_installs_from_a_clone(tmp_path):
    install, _ = (block.strip() for block in blocks("README.md") if "venv .venv" in block)
    for name in ("cases", "harness", "reference_impl", "reports"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    shell(
        f"unset PYTHONPATH\n{install} --target=numpy --op=inv --cases=40",
        tmp_path,
    )
    assert "<svg" in (tmp_path / "opconform-report/index.html").read_text()


def test_ci_runs_the_readmes_test_command():
    _, command = (block.strip() for block in blocks("README.md") if "venv .venv" in block)
    assert command.split(" && ") == re.split(" && |\n", (ROOT / ".ci/run").read_text())[-5:-2]


def test_the_page_of_ops_is_current():
    assert (ROOT / "docs/ops.md").read_text() == ops_page.page(), "run: python tests/ops_page.py"


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", prose):
            linked = page.parent / path if path else page
            assert linked.exists(), (page.name, path)
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert not anchor or anchor in anchors, (page.name, path, anchor)
