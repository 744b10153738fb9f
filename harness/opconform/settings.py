"""What a command was asked to do."""

import dataclasses
from collections.abc import Sequence

from opconform.specs import Spec
from opconform.sweep import Draw
from opconform_cases.recipes import DEFAULT_MAX_DIM


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options that `run` and `gate` share. None stands for one that was not given."""

    targets: Sequence[Spec]
    ops: Sequence[str]
    """Empty for all."""
    cases: int | None
    budget: float | None
    seed: int | None
    max_dim: int | None
    jobs: int
    timeout: float
    pinned: bool
    on_gpu: bool
    """Whether the reference runs there."""

    @property
    def draw(self) -> Draw:
        """The first lot of recipes."""
        return Draw(self.seed or 0, 0, self.max_dim or DEFAULT_MAX_DIM)
