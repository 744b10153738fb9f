"""The folder named by --out. Files that opconform did not write are never touched."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from opconform.errors import OpconformError, UsageError
from opconform_reports import render
from opconform_reports.model import Results

_MANIFEST = ".opconform-files"


def write_whole(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that a failure leaves what was there."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def claim(folder: Path) -> None:
    """Make sure, before any work is done, that the report can go into `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        _refuse_foreign(folder, list(render.REPORTS))
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}.") from error


def write(folder: Path, results: Results) -> None:
    """Write the results, the reports and the reproducers, in place of an earlier run's."""
    files = render.files(results)
    try:
        _refuse_foreign(folder, list(files))
        earlier = set(_ours(folder))
        # Listed before they are written, so that an interrupted run still knows them as its own.
        write_whole(folder / _MANIFEST, "\n".join(sorted({*earlier, *files})).encode())
        for name, text in files.items():
            write_whole(folder / name, text.encode(errors="replace"))
        for name in earlier - set(files):
            (folder / name).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                (folder / name).parent.rmdir()
        write_whole(folder / _MANIFEST, "\n".join(sorted(files)).encode())
    except OSError as error:
        raise OpconformError(f"Cannot write the report to {folder}: {error.strerror}.") from error


def _ours(folder: Path) -> Iterator[str]:
    manifest = folder / _MANIFEST
    for name in manifest.read_text(errors="replace").splitlines() if manifest.exists() else ():
        if name and (folder / name).resolve() == folder.resolve() / name:
            yield name


def _refuse_foreign(folder: Path, names: list[str]) -> None:
    ours = set(_ours(folder))
    for name in names:
        if name not in ours and os.path.lexists(folder / name):
            raise UsageError(
                f"{folder / name} exists and opconform did not write it. Move it, or choose "
                "another --out."
            )
