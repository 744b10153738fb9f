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
        r"ndims must be >= (?P<least>\d)|must be at least (rank \d|\dD)"
        r"|should be a \(batch\) matrix",
        r"Multiplication by scalars is not allowed|must have the same rank|has different ndims",
    ),
    "square": (
        r"must be squares?, got ?(?P<rows>\d+) != (?P<cols>\d+)",
        r"must be a square matrix|must be batches of square matrices",
        r"matrix must be square|Last 2 dimensions of the array must be square"
        r"|expected to be square",
        r"\((?P<rows>\d+) vs\. (?P<cols>\d+)\) : (No square matrix|.* tensor of square matrices)",
        r"last dimensions must be square \((?P<cols>\d+) =/= (?P<rows>\d+)\)",
        r"last two dimensions? (must be equal|of diagonals to be same)|(shape|`) must be square",
        r"expected square matrix",
    ),
    "exact_rank": (
        r"Expected input \d to have rank (?P<needed>\d+) but got: (?P<rank>\d+)",
        r"(?P<rank>\d+)-dimensional array given|must be one-dimensional",
        r"does not contain the correct number of indices|more dimensions than subscripts",
    ),
    "even_rank": (r"rank of the tensor should be even",),
    "shape": (
        r"Both inputs must be of same shape|Either first dimensions of diagonal don't match",
        r"number of diagonals provided in `diag` is not consistent|Expected 3 diagonals",
        r"Invalid shape \[.*\]: dimensions \d+ and \d+ do not match|a's and b's dimensions don't",
    ),
    "scalar": (r"must be scalar, got shape|expect(ed)? int but",),
    "sequence": (r"(should|to) be a sequence of|Expecting at least two arrays",),
    "option": (
        r"Only one of `transpose_.` and `adjoint_.`|Invalid ind argument"
        r"|Unrecognized diagonals_format",
        r"perturb_singular (requires|is)|select_range must be specified"
        r"|[Ii]nvalid argument for select",
    ),
    "batch": (
        r"must have (the same outer|compatible batch) dimensions|must have the same rank",
        r"Invalid broadcasting dimensions|[Cc]ould not be broadcast"
        r"|Batch shapes .* are incompatible",
    ),
    "rhs_rows": (
        r"matrix and rhs are incompatible|Incompatible dimensions|In\[0\] mismatch In\[1\] shape",
        r"last second dimension must be equal|number of left-hand sided and right-hand sides",
        r"must equal `rhs.shape|mismatch in its core dimension",
    ),
    "inner": (
        r"Matrix size-incompatible|In\[0\] mismatch In\[1\] shape|not aligned"
        r"|shape-mismatch for sum",
        r"Expected dimension \d+ at axis|Size of label '[a-k]'|mismatch in its core dimension",
    ),
    "axis_range": (
        r"Invalid reduction dimension \((?P<axis>-?\d+) for input with (?P<rank>\d+) dim",
        r"axis (?P<axis>-?\d+) (exceeds the input|is out of bounds for array of) dimension",
    ),
    "axis_repeat": (
        r"(?i)duplicate (dimension|ax[ei]s|value)|cannot (refer to|be) the (the )?same"
        r"|repeated axis",
        r"2 unique integers",
    ),
    "three": (
        r"only defined for 3-element vectors|dimension must be (2 or )?3|3-dimensional vectors",
    ),
    "equation": (r"input subscripts in equation|is not a valid symbol|have incorrect format",),
    "order": (r"Invalid norm order|must be a supported (vector|matrix) norm",),
    "empty": (r"not defined on empty arrays",),
    "singular": (
        r"not invertible|[Ss]ingular matrix|(matrix is|exactly) singular|is non-convertible",
        r"rank deficient or ill-conditioned",
    ),
    "finite": (
        r"must not contain infs or NaNs|did not converge|[Ee]igen decomposition was not successful",
    ),
}


def of(*rules: str, **own: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """The messages of an op: the common ones of `rules`, and its `own`."""
    return {rule: (*MESSAGES.get(rule, ()), *own.get(rule, ())) for rule in (*rules, *own)}
