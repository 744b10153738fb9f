"""How the frameworks word the rules that many ops have. A named group is the rule's number."""

_NO_SQUARE = r"No square matrix as input"  # Nor is a vector one.

MESSAGES: dict[str, tuple[str, ...]] = {
    "rank": (
        r"must (have|be of) rank >= (?P<least>\d+), got (?P<rank>\d+)",
        r"must be at least (?P<least>\d)-dim",
        r"ndim(\(\))? >= (?P<least>\d+) \((?P<rank>\d+) vs",
        r"(?P<rank>\d+)-dimensional array given",
        r"requires an array of at least two dimensions|at least two-dimensional",
        r"must have (rank )?at least (?P<least>\d)(, but| dimensions)|with 2 or more dimensions",
        r"[Ii]nput must be 1- or 2-d|input must be 1d or 2d|Dimension out of range",
        _NO_SQUARE,
    ),
    "square": (
        r"must be squares?, got ?(?P<rows>\d+) != (?P<cols>\d+)",
        r"must be a square matrix|must be batches of square matrices",
        r"matrix must be square|Last 2 dimensions of the array must be square|expected to be square",
        r"\((?P<rows>\d+) vs\. (?P<cols>\d+)\) : (No square matrix|.* tensor of square matrices)",
    ),
    "singular": (r"not invertible|[Ss]ingular matrix|matrix is singular",),
    "finite": (r"must not contain infs or NaNs|did not converge",),
}


def of(*rules: str, **own: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """The messages of an op: the common ones of `rules`, and its `own`."""
    return {rule: (*MESSAGES.get(rule, ()), *own.get(rule, ())) for rule in (*rules, *own)}
