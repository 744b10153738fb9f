"""The folder named by --out. Files that opconform did not write are never touched."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from opconform import store
from opconform.errors import OpconformError, UsageError
from opconform_reports import render
from opconform_reports.model import Results

_MANIFEST = ".opconform-files"
_REPRODUCER = re.compile(r"reproducers/[\w.-]+/[\w.-]+\.py")


def write_whole(files: Mapping[Path, bytes]) -> None:
    """Write drafts of all `files`, and only then put each in its place in one step."""
    drafts = {}
    try:
        for path, data in files.items():
            path = path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.with_name(f".{path.name}.{os.getpid()}.part")
            drafts[path].unlink(missing_ok=True)
            drafts[path].write_bytes(data)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def holds(folder: Path, stored: Path) -> bool:
    """Whether `stored` is `folder` itself, or a file in it."""
    return folder.resolve() == (stored if stored.is_dir() else stored.parent).resolve()


def claim(folder: Path, *, for_campaign: bool = False, apart_from: Sequence[Path] = ()) -> None:
    """Make sure, before any work, that the report can go into `folder` and replace no input."""
    if any(holds(folder, stored) for stored in apart_from):
        raise UsageError(f"{folder} is read by this command. Choose another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        _refuse_foreign(folder, render.NAMES)
        _refuse_link(folder, "reproducers")
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}.") from error
    if not for_campaign and (folder / store.NAME).exists():
        raise UsageError(f"{folder} holds a campaign. Choose another --out.")


def write_report(folder: Path, results: Results) -> None:
    """Write the results, the reports and the reproducers, in place of an earlier run's."""
    # First, so that the work is kept if drawing the page is interrupted.
    write(folder, {"results.json": render.json(results)}, keeps_others=True)
    write(folder, render.files(results))


def write(folder: Path, files: Mapping[str, str], *, keeps_others: bool = False) -> None:
    """Write `files` in place of those written before. On a full disk those stay whole."""
    try:
        _refuse_foreign(folder, list(files))
        earlier = set(_ours(folder))
        # Listed before they are written, so that an interrupted run still knows them as its own.
        write_whole({folder / _MANIFEST: "\n".join(sorted({*earlier, *files})).encode()})
        write_whole({folder / name: text.encode(errors="replace") for name, text in files.items()})
        if keeps_others:
            return
        for name in earlier - set(files):
            (folder / name).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                (folder / name).parent.rmdir()
        write_whole({folder / _MANIFEST: "\n".join(sorted(files)).encode()})
    except OSError as error:
        raise OpconformError(f"Cannot write the report to {folder}: {error.strerror}.") from error


def _ours(folder: Path) -> Iterator[str]:
    manifest = folder / _MANIFEST
    for name in manifest.read_text(errors="replace").splitlines() if manifest.exists() else ():
        # The list may be somebody else's, so it counts only for names that opconform would write.
        if (name in render.NAMES or _REPRODUCER.fullmatch(name)) and _stays_in(folder, name):
            yield name


def _stays_in(folder: Path, name: str) -> bool:
    return Path(os.path.realpath(folder / name)) == folder.resolve() / name


def _refuse_link(folder: Path, name: str) -> None:
    if not _stays_in(folder, name):
        raise UsageError(f"{folder / name} leads through a link. Choose another --out.")


def _refuse_foreign(folder: Path, names: Sequence[str]) -> None:
    ours = {_MANIFEST, *_ours(folder)}
    for name in (_MANIFEST, *names):
        _refuse_link(folder, name)
        if name not in ours and os.path.lexists(folder / name):
            raise UsageError(
                f"{folder / name} exists and opconform did not write it. Move it, or choose "
                "another --out."
            )
