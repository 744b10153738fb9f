"""Cases per CPU-second of `opconform run` on TensorFlow, beside the conventional suite.

    python throughput.py [--cases N] [OP ...]

The conventional suite leaves out its imports and warm-up. To match that, each op is run at N cases
and at a fifth of N, and the rate is the difference in cases over the difference in CPU time. The
time is that of the real command and all its processes, with the crashes and hangs that it meets.
"whole" is the larger run with nothing left out: imports, shrinking and the report count too.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import CORE_OPS


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ours(op, cases):
    """The cases, structures and CPU-seconds of one run."""
    with tempfile.TemporaryDirectory() as out:
        options = ["--target=tensorflow", f"--op={op}", f"--cases={cases}", "--max-dim=8"]
        start = cpu_of_children()
        command = [sys.executable, "-m", "opconform", "run", *options, f"--out={out}"]
        subprocess.run(command, check=True, capture_output=True)
        seconds = cpu_of_children() - start
        (cell,) = json.loads(Path(out, "results.json").read_text())["cells"]
    return cell["cases"], cell["structures"], seconds


def conventional(ops):
    command = [sys.executable, Path(__file__).with_name("conventional.py"), "--cases=2000", *ops]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, check=True, capture_output=True, cwd=folder)
    return {
        row["op"]: row["cases_per_cpu_second"] for row in map(json.loads, done.stdout.splitlines())
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ops", nargs="*", default=CORE_OPS)
    parser.add_argument("--cases", type=int, default=100_000)
    arguments = parser.parse_args()
    theirs = conventional(arguments.ops)
    ours(arguments.ops[0], 1)  # Builds the environment if it is not there.
    print(
        f"{'op':17}{'conventional':>13}{'opconform':>10}{'times':>7}{'structures':>11}{'whole':>7}"
    )
    ratios = []
    for op in arguments.ops:
        # At sides up to 8, eye has too few distinct inputs for the full count.
        count = arguments.cases // (4 if op == "eye" else 1)
        small, large = ours(op, count // 5), ours(op, count)
        cases, structures, seconds = (b - a for a, b in zip(small, large, strict=True))
        ratios.append(cases / seconds / theirs[op])
        print(
            f"{op:17}{theirs[op]:13,}{cases / seconds:10,.0f}{ratios[-1]:7.1f}"
            f"{structures / seconds:11,.0f}{large[0] / large[2]:7,.0f}",
            flush=True,
        )
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.1f} times the conventional suite")


if __name__ == "__main__":
    main()
