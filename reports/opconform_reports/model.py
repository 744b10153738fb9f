"""What a run found. `results.json` is this model, and docs/formats.md describes it."""

from msgspec import Struct

FORMAT = 1


class Target(Struct):
    """A build of a framework, in one mode on one device."""

    id: str
    framework: str
    version: str
    mode: str
    device: str
    flushes_subnormals: bool = False


class Remark(Struct):
    """Cases that neither conform nor show a defect, for one reason."""

    kind: str
    binding: str
    says: str
    cause: str
    count: int
    error: str = ""
    """One of their errors, if they raised."""


class Cell(Struct):
    """The tally of one op on one target."""

    target: str
    op: str
    cases: int
    valid: int
    """How many of the cases are well-formed."""
    structures: int
    """How many stacks they came in. The cases of one stack share shapes, dtype and options."""
    verdicts: dict[str, int]
    """Each case counts once, under its worst verdict."""
    bindings: dict[str, int]
    dtypes: dict[str, int]
    rules: dict[str, int]
    remarks: list[Remark]
    exhausted: bool = False
    """Whether the op ran out of distinct inputs before the count was reached."""
    notes: list[str] = []
    """What a reader must know to weigh the tally."""
    ill_formed: dict[str, int] = {}
    """How many of each binding's cases break a rule."""


class Grid(Struct):
    """An array for reading. A large one shows only the `part` around the defect."""

    name: str
    dtype: str
    shape: list[int]
    rows: list[list[str]] = []
    marks: list[tuple[int, int]] = []
    part: str = ""


class Answer(Struct):
    """What the reference, the baseline or a target made of a case."""

    who: str
    binding: str
    kind: str
    grids: list[Grid] = []
    error: str = ""
    raw: str = ""
    raised: bool = False


class Example(Struct):
    """The smallest case of a finding."""

    call: str
    options: dict[str, str]
    inputs: list[Grid]
    expectation: str
    answers: list[Answer]


class Finding(Struct):
    """One cause of defects on one target. Targets of one framework share its id."""

    id: str
    target: str
    op: str
    binding: str
    kind: str
    status: str
    summary: str
    reproducer: str
    check: str
    cause: str
    count: int
    bindings: list[str]
    example: Example
    script: str
    reason: str = ""
    link: str = ""


class Side(Struct):
    """What one mode made of a call."""

    target: str
    outcome: str
    """A defect's kind, or "unsupported", or else "answers" or "refuses"."""
    error: str = ""


class Disagreement(Struct):
    """Calls that two modes of one build treat differently. Either or both may be right."""

    op: str
    binding: str
    rule: str
    """The rule that their inputs break, if any."""
    sides: list[Side]
    count: int


class Gone(Struct):
    """A known finding that no longer shows."""

    id: str
    target: str
    op: str
    summary: str


class Gate(Struct):
    """What holding a run against a baseline adds."""

    gone: list[Gone] = []
    notes: list[str] = []


class Results(Struct):
    """A whole run."""

    format: int
    opconform: str
    seed: int
    max_dim: int
    complete: bool
    problems: list[str]
    targets: list[Target]
    cells: list[Cell]
    findings: list[Finding]
    gate: Gate | None = None
    disagreements: list[Disagreement] = []
