"""What each mode costs, and so how a run spends its cases there."""

from typing import NamedTuple


class Cost(NamedTuple):
    """Of one mode."""

    most_cases: tuple[float, float] = (float("inf"), float("inf"))
    """The most that a default run gives an ordinary op, and one of the largest."""
    shrinking: int = 0
    """The effort of trying a new shape, in plain calls."""
    parts: int = 1
    """Into how many parts a lot is cut, since a whole one would take minutes."""
    has_siblings: bool = False
    """Whether a stack is followed by others that can use its compilation."""


COSTS = {
    "eager": Cost(),
    "graph": Cost((2_000, 2_000), shrinking=1),
    "xla": Cost((400, 2_000), shrinking=8, parts=6, has_siblings=True),
}
