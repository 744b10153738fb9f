"""The reference's errors by Arb, beside SciPy's, TensorFlow's and LAPACK's, as Markdown tables.

python accuracy.py [--seed N] [--points N]
"""

import argparse
import itertools
import secrets
import sys
from pathlib import Path

import numpy as np
import scipy.special

import opconform_reference as ref
from opconform.session import Session
from opconform.specs import parse_targets
from opconform.targets import started
from opconform.trial import attempt
from opconform_cases.calls import deal
from opconform_cases.dtypes import INEXACT
from opconform_cases.judge import Judge
from opconform_cases.ops import OPS
from opconform_cases.special import relative_error
from opconform_cases.stack import Stack

sys.path.insert(0, str(Path(__file__).parents[1]))
import oracles


def in_tensorflow(stack):
    op = OPS["betainc"]
    with started(parse_targets(["tensorflow"]), print, confirming=False) as ((target,), _):
        calls = deal(op, stack, target.bindings(op))[:1]
        with Session(target.sweeping) as session:
            return attempt(session, op, stack, calls, 60)[0].outcome.outputs[0].array()


def betainc_table(rng, count):
    a, b, x = oracles.beta_points(rng, count)
    true, stack = oracles.true_betainc(a, b, x), Stack({"a": a[None], "b": b[None], "x": x[None]})
    print(f"{len(a):,} points: {(true > 1e-10).sum():,} above 1e-10,", end=" ")
    print(f"{((true <= 1e-10) & (true > 1e-300)).sum():,} from there to 1e-300\n")
    print("| betainc | Above 1e-10 | Down to 1e-300 |\n|---|---|---|")
    by_scipy = scipy.special.betainc(a, b, x)
    rows = {
        "reference": ref.betainc(a, b, x),
        "SciPy": by_scipy,
        "TensorFlow": in_tensorflow(stack),
    }
    for name, values in rows.items():
        print("| {} | {:.1e} | {:.1e} |".format(name, *oracles.worst_errors(values, true)))
    facts = Judge(OPS["betainc"], stack).known(0)
    units = relative_error(by_scipy, true, facts["allowed"], facts["open"])[true > 1e-250]
    print("\nSciPy in the judge's units, above 1e-250:", end=" ")
    print(f"99.99% within {np.quantile(units, 0.9999):.0f}, the worst {units.max():.0f}")
    large = 10 ** rng.uniform(6, 15, count)
    print(f"I(a, a, 1/2) up to 1e15: {abs(2 * ref.betainc(large, large, 0.5) - 1).max():.1e}")
    print(f"Recurrence in a up to 1e15: {oracles.recurrence_errors(rng, count).max():.1e}\n")


def special_table(seed):
    print("| Function | Points | The reference | SciPy, 99% within | SciPy's worst | Budget |")
    print("|---|---|---|---|---|---|")
    for op in (OPS[name] for name in oracles.SPECIAL if name != "betainc_grad"):
        binding = next(b for b in op.bindings if b.name.startswith("scipy"))
        function = getattr(scipy.special, binding.name.rpartition(".")[2])

        def by_scipy(case, binding=binding, function=function):
            arguments = [case[name] for name in binding.positional]
            # SciPy would step all the way from a far negative argument up to zero.
            if not binding.when(case) or (arguments[1:] and (arguments[1] < -1e6).any()):
                return case["expected"]
            return function(*(np.moveaxis(arguments[0], -1, 0) if binding.spell else arguments))

        ours, theirs = (
            [error for error, _ in oracles.special_errors(op, 25, seed, answer)]
            for answer in (None, by_scipy)
        )
        figures = (max(ours), np.quantile(theirs, 0.99, method="lower"), max(theirs))
        budget = max(check.limit for check in op.checks)
        cells = " | ".join(f"{figure:.2g}" for figure in figures)
        print(
            f"| `{op.name}` | {len(ours):,} | {cells} | {budget} |",
            flush=True,
        )
    print()


def factor_table(rng):
    print("| Side | Matrices | LU | LAPACK's | Worst pair | Cholesky | LAPACK's | Worst pair |")
    print("|---|---|---|---|---|---|---|---|")
    for n, repeats in ((2, 40), (4, 40), (16, 10), (64, 2), (256, 1)):
        kinds = [(d, s) for d in INEXACT for s in oracles.scales(d)]
        cells = []
        for ratios, definite in ((oracles.lu_ratios, False), (oracles.cholesky_ratios, True)):
            # The worst matrix of each dtype and scale, for the reference and for LAPACK.
            worst = np.array(
                [
                    np.max(
                        [ratios(oracles.matrix(rng, n, *kind, definite)) for _ in range(repeats)], 0
                    )
                    for kind in kinds
                ]
            )
            cells.append([*worst.max(axis=0), (worst[:, 0] / worst[:, 1]).max()])
        figures = " | ".join(f"{value:.2g}" for value in itertools.chain(*cells))
        print(f"| {n} | {repeats * len(kinds)} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--points", type=int, default=40_000)
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    rng = np.random.default_rng(arguments.seed)
    betainc_table(rng, arguments.points)
    special_table(arguments.seed)
    factor_table(rng)


if __name__ == "__main__":
    main()
