"""Cases per CPU-second of `opconform run` on TensorFlow, beside the conventional suite.

    python throughput.py [--cases N] [--fuzz] [OP ...]

The conventional suite leaves out its imports and warm-up. To match that, each op is run at N cases
and at a fifth of N, and the rate is the difference in cases over the difference in CPU time. The
time is that of the real command and all its processes, with the crashes and hangs that it meets.
"whole" is the larger run with nothing left out: imports, shrinking and the report count too.
With --fuzz the two runs are campaigns of 15 and of 3 seconds.

Then every op gets a short run, which tells the share of its time that calls spend inside
TensorFlow, and the five slowest.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1]))
from opconform import runner, specs
from opconform.settings import Settings
from support import CORE_OPS, Silent


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ours(op, *size):
    """The cases, structures and CPU-seconds of one run."""
    with tempfile.TemporaryDirectory() as out:
        options = ["--target=tensorflow", f"--op={op}", "--max-dim=8", f"--out={out}"]
        start = cpu_of_children()
        command = [sys.executable, "-m", "opconform", *size, *options]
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


def by_op(ops, cases):
    """The stream of each op, which has the time of its units."""
    targets = specs.parse_targets(["tensorflow"])
    settings = Settings(targets=targets, ops=ops, cases=cases, max_dim=8, jobs=2, timeout=4)
    with runner.started_jobs(settings, Silent()) as jobs:
        streams = runner.drawn(jobs.targets, settings)
        for stream in streams:
            stream.studying = False
        list(runner.steps(streams, jobs, settings, Silent()))
    return streams


def slowest():
    streams = sorted(by_op((), 2_000), key=lambda stream: stream.cells[0].cases / stream.seconds)
    share = sum(stream.inside for stream in streams) / sum(stream.seconds for stream in streams)
    print(
        f"\nAll {len(streams)} ops spend {share:.0%} of their time inside TensorFlow. The slowest:"
    )
    print(f"{'op':24}{'cases/s':>8}{'inside':>8}")
    for stream in streams[:5]:
        rate = stream.cells[0].cases / stream.seconds
        print(f"{stream.op.name:24}{rate:8,.0f}{stream.inside / stream.seconds:8.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ops", nargs="*", default=CORE_OPS)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--fuzz", action="store_true")
    arguments = parser.parse_args()
    theirs = conventional(arguments.ops)
    ours(arguments.ops[0], "run", "--cases=1")  # Builds the environment if it is not there.
    print(
        f"{'op':17}{'conventional':>13}{'opconform':>10}{'times':>7}{'structures':>11}{'whole':>7}"
    )
    ratios = []
    for op in arguments.ops:
        # At sides up to 8, eye has too few distinct inputs for the full count.
        count = arguments.cases // (4 if op == "eye" else 1)
        sizes = [("run", f"--cases={cases}") for cases in (count // 5, count)]
        sizes = (
            [("fuzz", f"--budget={seconds}s") for seconds in (3, 15)] if arguments.fuzz else sizes
        )
        small, large = (ours(op, *size) for size in sizes)
        cases, structures, seconds = (b - a for a, b in zip(small, large, strict=True))
        ratios.append(cases / seconds / theirs[op])
        print(
            f"{op:17}{theirs[op]:13,}{cases / seconds:10,.0f}{ratios[-1]:7.1f}"
            f"{structures / seconds:11,.0f}{large[0] / large[2]:7,.0f}",
            flush=True,
        )
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.1f} times the conventional suite")
    if not arguments.fuzz:
        slowest()


if __name__ == "__main__":
    main()
