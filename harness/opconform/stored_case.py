"""The last line of a reproducer, which holds its case as data for `replay`."""

from pathlib import Path
from typing import Any

import msgspec

from opconform.cells import Before
from opconform.errors import UsageError
from opconform_cases.dialects import Form

MARK = "# opconform replay: "

_LARGEST_FILE = 64 * 2**20


class Step(msgspec.Struct, frozen=True):
    """One stored call."""

    binding: str
    form: Form
    case: dict[str, Any]


class Stored(msgspec.Struct, frozen=True):
    """What `replay` reads from a script's last line. The last step is the one that fails."""

    format: int
    target: str
    op: str
    check: str
    steps: list[Step]
    repeats: int = 1
    before: Before | None = None


def read(path: Path) -> Stored:
    """The case that a reproducer holds. Nothing in the file is run."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise UsageError(f"{path} is over {_LARGEST_FILE >> 20} MB, so it is no reproducer.")
        _, mark, rest = path.read_text("utf-8-sig").rpartition(MARK)
        if not mark:
            raise UsageError(f"{path} is no reproducer: it has no line that starts {MARK!r}.")
        stored = msgspec.json.decode(rest.partition("\n")[0], type=Stored)
    except (OSError, UnicodeError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"Cannot read the reproducer {path}: {error}") from error
    if stored.format != 1:
        raise UsageError(f"{path} has format {stored.format}, which needs a newer opconform.")
    return stored
