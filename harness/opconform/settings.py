"""What a command was asked to do."""

import dataclasses
from collections.abc import Sequence

from opconform.specs import Spec


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options that `run` and `gate` share."""

    targets: Sequence[Spec]
    ops: Sequence[str]
    """Empty for all."""
    cases: int | None
    budget: float | None
    seed: int
    max_dim: int
    jobs: int
    timeout: float
    pinned: bool

    @property
    def suspect_after(self) -> float:
        """When a sweep moves on from a call. Only one that outlasts `timeout` too is a hang."""
        return self.timeout / 6
