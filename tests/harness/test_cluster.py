"""A real Dask scheduler and two workers, on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import psutil

from support import assert_none_left, kernel_file, opconform, results, running, tagged, until


@contextlib.contextmanager
def dask(program, *arguments, tag, cwd):
    command = [sys.executable, "-m", "dask", program, *map(str, arguments), "--host=127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    environment = os.environ | {"TEST_TAG": str(tag), "DASK_TEMPORARY_DIRECTORY": str(cwd)}
    with subprocess.Popen(command, env=environment, cwd=cwd, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            for one in tagged(tag):
                with contextlib.suppress(psutil.Error):
                    one.kill()


def frameworks(tag):
    found = []
    for process in tagged(tag):
        with contextlib.suppress(psutil.Error):
            found += [process] * any(part.endswith("worker.py") for part in process.cmdline())
    return found


def test_a_cluster_that_loses_a_worker_finds_what_a_local_run_does(tmp_path):
    file, lost, kept = tmp_path / "scheduler.json", tmp_path / "lost", tmp_path / "kept"
    options = (
        "--target=mxnet",
        "--op=cholesky,det,eye,matrix_diag_part",
        "--cases=1200",
        "--seed=3",
    )
    with dask("scheduler", "--port=0", "--scheduler-file", file, tag=file, cwd=tmp_path):
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        remote = ("fuzz", *options, "--scheduler", address, "--out", tmp_path / "remote")
        with (
            dask("worker", address, "--nthreads=1", "--no-nanny", tag=lost, cwd=tmp_path) as doomed,
            dask("worker", address, "--nthreads=1", tag=kept, cwd=tmp_path),
            running(*remote) as process,
        ):
            # Beside a target's two workers, there is a child that is making calls.
            until(lambda: len(frameworks(lost)) > 3, process)
            doomed.kill()
            assert process.wait() == 0, process.stderr.read()
            assert_none_left(lost)
            assert frameworks(kept) == []
    opconform("fuzz", *options, "--out", tmp_path / "local")
    here, there = results(tmp_path / "local"), results(tmp_path / "remote")
    assert here["findings"]
    # Examples and counts may differ, since some of MXNet's answers depend on stale memory.
    found = [[(f["id"], f["script"]) for f in run["findings"]] for run in (here, there)]
    assert found[0] == found[1]
    assert [cell["dtypes"] for cell in there["cells"]] == [cell["dtypes"] for cell in here["cells"]]


def test_an_address_that_is_none_is_named(tmp_path):
    done = opconform("run", "--scheduler=nonsense://x", "--out", tmp_path, status=2)
    assert "Cannot read the address 'nonsense://x'" in done.stderr


def test_without_a_scheduler_no_port_is_opened(tmp_path):
    flag = tmp_path / "called"
    target = kernel_file(tmp_path, f"def eye(*a, **k): open({str(flag)!r}, 'w'); time.sleep(99)")
    command = ("fuzz", "--target", target, "--budget=1h", "--out", tmp_path / "o")
    with running(*command, env={"TEST_TAG": str(flag)}) as process:
        until(flag.exists, process)
        families = {c.family for one in tagged(flag) for c in one.net_connections("all")}
    assert families == {socket.AF_UNIX}
