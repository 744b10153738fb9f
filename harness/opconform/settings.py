"""What a command was asked to do."""

import dataclasses
from collections.abc import Sequence

from opconform.draws import Draw
from opconform.specs import Spec
from opconform_cases.recipes import DEFAULT_MAX_DIM


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that `run`, `gate` and `fuzz` share. None stands for one that was not given."""

    targets: Sequence[Spec]
    ops: Sequence[str] = ()
    """Empty for all."""
    cases: int | None = None
    budget: float | None = None
    seed: int | None = None
    max_dim: int | None = None
    jobs: int
    scheduler: str | None = None
    timeout: float
    pinned: bool = True
    on_gpu: bool = False
    """Whether the reference runs there."""
    guidance: bool = True
    is_campaign: bool = False

    @property
    def draw(self) -> Draw:
        """The first lot of recipes."""
        return Draw(self.seed or 0, 0, self.max_dim or DEFAULT_MAX_DIM)

    @property
    def is_guided(self) -> bool:
        """Only a run by time is guided by what it finds, so a run by count depends on its seed."""
        return self.guidance and self.budget is not None
