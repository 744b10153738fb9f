"""The files and interpreters that the user has named as targets.

A reproducer may be anybody's, and must not choose a program to run. One that the user has run
before is the user's own choice.
"""

import contextlib
import hashlib
from collections.abc import Iterable
from pathlib import Path

from opconform.cache import cache_folder
from opconform.errors import UsageError
from opconform.specs import Spec


def _mark(spec: Spec) -> Path:
    name = hashlib.sha256(ascii((spec.file, spec.python)).encode()).hexdigest()
    return cache_folder() / "named" / name


def remember(specs: Iterable[Spec]) -> None:
    """Note that the user has named these."""
    for mark in (_mark(spec) for spec in specs if spec.file or spec.python):
        # With a cache that cannot be written, `replay` only has to be told its target.
        with contextlib.suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()


def stored_target(text: str) -> Spec:
    """The target that a reproducer names, if it is a release or the user has named it before."""
    spec = Spec.parse(text)
    if (spec.file or spec.python) and not _mark(spec).exists():
        raise UsageError(
            f"The reproducer names the program {spec}, which you have not given to opconform "
            "before. To run it, give it as --target."
        )
    return spec
