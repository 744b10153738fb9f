"""Errors that end a command with a message and an exit status."""

import difflib
from collections.abc import Iterable


class OpconformError(Exception):
    """A failure that the user can act on."""

    status = 3


class UsageError(OpconformError):
    """Wrong usage, or a file that cannot be read."""

    status = 2


class TargetError(OpconformError):
    """A target cannot run."""


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not among `known`, with the nearest that is."""
    names = list(known)
    near = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"Choose from {', '.join(names)}."
    return UsageError(f"Unknown {what} {name!r}. {hint}")
