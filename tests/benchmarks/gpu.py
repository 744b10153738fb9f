"""The reference on the GPU, beside itself on the CPU and CuPy's own routines, as a Markdown table.

GPU times include the transfers both ways, and are the best of three after a warm-up.
"""

import importlib
import sys
import timeit

import numpy as np

import opconform_reference as ref
from opconform.pool import gpu_problem


def workloads():
    rng = np.random.default_rng(0)
    general = rng.normal(size=(10_000, 32, 32))
    definite = general @ general.swapaxes(1, 2) + np.eye(32)
    a, b = 10 ** rng.uniform(-1, 3, (2, 10_000_000))
    x = rng.beta(a, b)
    cupy, special = map(importlib.import_module, ("cupy", "cupyx.scipy.special"))
    return [
        # CuPy has no public batched LU, but its determinant is one.
        ("lu, 10,000 of 32x32", ref.lu, "linalg.slogdet", cupy.linalg.slogdet, [general]),
        (
            "cholesky, 10,000 of 32x32",
            ref.cholesky,
            "linalg.cholesky",
            cupy.linalg.cholesky,
            [definite],
        ),
        ("betainc, 10 million points", ref.betainc, "special.betainc", special.betainc, [a, b, x]),
    ]


def gpu_seconds(function, arrays):
    cupy = importlib.import_module("cupy")

    def there_and_back():
        answer = function(*map(cupy.asarray, arrays))
        return [part.get() for part in (answer if isinstance(answer, tuple) else [answer])]

    return min(timeit.repeat(there_and_back, number=1, repeat=4)[1:])


def main():
    if problem := gpu_problem():
        print(f"Skipped: {problem}.", file=sys.stderr)
        return
    print(
        "| Work | CPU reference | GPU reference | Times as fast | CuPy's own |",
        "|---" * 5 + "|",
        sep="\n",
    )
    for name, ours, their_name, theirs, arrays in workloads():
        cpu = timeit.timeit(lambda f=ours, arrays=arrays: f(*arrays), number=1)
        gpu, own = gpu_seconds(ours, arrays), gpu_seconds(theirs, arrays)
        figures = f"{cpu:.3g} s | {gpu:.3g} s | {cpu / gpu:.0f} | {own:.3g} s (`{their_name}`)"
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
