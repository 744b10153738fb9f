"""One cached virtual environment for each framework release, built with uv."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs
import uv
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from opconform.errors import TargetError
from opconform.releases import FRAMEWORKS
from opconform.specs import Spec

_FINISHED = "opconform-built"


def cache_folder() -> Path:
    """Where environments are kept."""
    chosen = os.environ.get("OPCONFORM_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("opconform")


def folder_of(spec: Spec) -> Path:
    """The environment of a release, whether or not it exists."""
    device = spec.device if FRAMEWORKS[spec.framework].on_gpu else "cpu"
    return cache_folder() / "environments" / f"{spec.framework}-{spec.version}-{device}"


def is_built(spec: Spec) -> bool:
    """Whether a release's environment was built to the end and still has its interpreter."""
    return (folder_of(spec) / _FINISHED).exists() and (folder_of(spec) / "bin/python").exists()


def cached() -> list[Spec]:
    """The releases whose environments are built."""
    marks = sorted((cache_folder() / "environments").glob(f"*-*-*/{_FINISHED}"))
    names = [mark.parent.name.split("-", 2) for mark in marks]
    return [
        Spec(name, version, device=device) for name, version, device in names if name in FRAMEWORKS
    ]


def interpreter(spec: Spec, announce: Callable[[str], None]) -> Path:
    """The interpreter of a target, after building its environment if need be."""
    if not spec.version:
        return spec.own_interpreter()
    folder = folder_of(spec)
    if not is_built(spec):
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(f"{folder}.lock"):
                if not is_built(spec):
                    announce(f"Installing {spec}, which happens only once.")
                    _build(spec, folder)
        except OSError as error:
            raise TargetError(f"its environment cannot be built: {error}") from error
    return folder / "bin/python"


def _build(spec: Spec, folder: Path) -> None:
    framework, version = FRAMEWORKS[spec.framework], Version(spec.version)
    pythons = framework.pythons(version)
    python = sys.executable if platform.python_version() in SpecifierSet(pythons) else pythons
    name = (
        framework.on_gpu(version) if spec.device == "gpu" and framework.on_gpu else spec.framework
    )
    requirements = [f"{name}=={spec.version}", *framework.companions(version)]
    shutil.rmtree(folder, ignore_errors=True)
    try:
        _uv(folder.parent, "venv", "--no-project", "--python", python, str(folder))
        _uv(folder.parent, "pip", "install", "--python", str(folder), *requirements)
    except TargetError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    (folder / _FINISHED).touch()


def _uv(where: Path, *arguments: str) -> None:
    # Run away from the user's project, whose settings for uv are not meant for these.
    command = [uv.find_uv_bin(), "--quiet", "--color=never", *arguments]
    done = subprocess.run(command, cwd=where, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise TargetError(f"it cannot be installed: {' '.join(done.stderr.split())[:600]}")
