"""Finding the release in which a finding starts or stops showing."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import NamedTuple

from packaging.version import Version

from opconform.errors import TargetError, UsageError
from opconform.releases import FRAMEWORKS
from opconform.replay import Replay
from opconform.specs import Spec, parse_version
from opconform.targets import started


class Boundary(NamedTuple):
    """Two releases that differ, with no release between them that could be tried."""

    before: str
    after: str
    is_fix: bool
    skipped: list[str]
    """Those between them."""

    def __str__(self) -> str:
        verb, was = (
            ("stops showing", "still shows") if self.is_fix else ("first shows", "does not show")
        )
        if self.skipped:
            either = ", ".join(self.skipped)
            return (
                f"The finding {verb} in {self.after}, or in a release that was skipped: {either}. "
                f"It {was} in {self.before}."
            )
        return f"The finding {verb} in {self.after}. It {was} in {self.before}, the release before."


def bisect(
    case: Replay,
    like: Spec,
    ends: tuple[str, str],
    more: Iterable[str],
    seconds: float,
    say: Callable[[str], None],
) -> Boundary:
    """Search the releases of `like` between a good end and a bad one, whichever is older."""
    if like.framework in ("file", "reference"):
        raise UsageError("This finding's target has no releases. Name a framework with --target.")
    good, bad = (parse_version(like.framework, end) for end in ends)
    if Version(good) == Version(bad):
        raise UsageError("--good and --bad are the same release.")

    def shows(version: str) -> bool:
        spec = dataclasses.replace(like, version=version, python="")
        with started([spec], say, confirming=False) as (targets, failures):
            if failures:
                raise TargetError(f"{spec} cannot run: {failures[str(spec)]}")
            shown = any(map(case.shows, case.trials(targets[0], seconds)))
        say(f"{spec}: the finding {'shows' if shown else 'does not show'}.")
        return shown

    if not shows(bad):
        raise UsageError(f"The finding does not show in {bad}, which was given as --bad.")
    if shows(good):
        raise UsageError(f"The finding shows in {good} too, which was given as --good.")
    before, after = sorted((good, bad), key=Version)
    known = {
        *FRAMEWORKS[like.framework].releases,
        *(parse_version(like.framework, v) for v in more),
    }
    releases, skipped = sorted(known, key=Version), set[str]()

    def between() -> list[str]:
        return [one for one in releases if Version(before) < Version(one) < Version(after)]

    while untried := [one for one in between() if one not in skipped]:
        middle = untried[len(untried) // 2]
        try:
            is_like_older = shows(middle) == (Version(bad) < Version(good))
        except TargetError as error:
            say(f"Skipped {middle}. {error}")
            skipped.add(middle)
        else:
            before, after = (middle, after) if is_like_older else (before, middle)
    if not known:
        say(f"opconform lists no releases of {like.framework}. Name those to try with --release.")
    return Boundary(before, after, Version(bad) < Version(good), between())
