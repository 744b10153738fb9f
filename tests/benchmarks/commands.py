"""The time and the peak memory of each command, on a small input and on ten times the usual one.

    python commands.py

The usual input is TensorFlow on the six core ops, with 3,000 cases of each. Memory is the sum over
all of a command's processes, with shared pages counted once.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import CORE, results


def measure(label, *arguments):
    start, peak = time.monotonic(), 0
    command = [sys.executable, "-m", "opconform", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while True:
            with contextlib.suppress(psutil.Error):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(one.memory_full_info().pss for one in family))
            with contextlib.suppress(psutil.TimeoutExpired):
                status = process.wait(min(1, 0.03 + (time.monotonic() - start) / 10))
                break
    assert status in (0, 1), arguments
    print(f"{label:34}{time.monotonic() - start:8.2f} s{peak / 1e6:8,.0f} MB", flush=True)


def main(folder):
    measure("--help", "--help")
    measure("ops", "ops")
    measure("targets", "targets")
    for size, ops, cases, budget in (
        ("small", "--op=cholesky", 500, 3),
        ("large", CORE, 30_000, 30),
    ):
        run, gate, fuzz, out = (
            folder / f"{size}-{name}" for name in ("run", "gate", "fuzz", "out")
        )
        baseline, what = ("--baseline", folder / f"{size}.json"), ("--target=tf", ops)
        measure(f"run, {size}", "run", *what, f"--cases={cases}", "--out", run)
        measure(
            f"gate --update, {size}",
            "gate",
            *what,
            *baseline,
            f"--cases={cases}",
            "--update",
            "--out",
            gate,
        )
        measure(f"gate, {size}", "gate", *what, *baseline, "--out", gate)
        measure(
            f"fuzz --budget {budget}s, {size}", "fuzz", *what, f"--budget={budget}s", "--out", fuzz
        )
        measure(f"report, {size}", "report", run, fuzz, "--out", out)
        measure(f"compare, {size}", "compare", run, gate, "--out", out)
    found = results(folder / "small-run")["findings"][0]
    script = folder / "small-run" / found["reproducer"]
    measure("replay, 1 target", "replay", script)
    measure("replay, 3 targets", "replay", script, "--target=tf,mx,mx==2.0.0b1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
