"""Faults of the machine. Each ends in a clear message, intact files and no process left."""

import contextlib
import signal
import socket
import sys
import time
from pathlib import Path

import psutil
import pytest

from support import (
    assert_none_left,
    execute,
    kernel_file,
    opconform,
    results,
    running,
    tagged,
    until,
)

QUICK = ("--op=eye", "--cases=60")
RELEASE = "--target=numpy==2.2.6"


def on_small_disk(folder, script, size="2m", **env):
    """Run a shell script with a file system of its own at `folder`. `$O` is opconform."""
    folder.mkdir()
    mount = f'mount -t tmpfs -o size={size} tmpfs "{folder}"'
    if execute("unshare", "--map-root-user", "--mount", "sh", "-c", mount).returncode:
        pytest.skip("this machine lets no process mount a file system of its own")
    env |= {"O": f"{sys.executable} -m opconform", "TEST_TAG": str(folder)}
    script = f'{mount} && cd "{folder}" && {script}'
    done = execute("unshare", "--map-root-user", "--mount", "sh", "-c", script, env=env)
    assert "Traceback" not in done.stderr, done.stderr
    assert_none_left(folder)
    return done


_SUMS = "find . -type f ! -name filler | sort | xargs cksum"


@pytest.mark.parametrize(
    ("command", "size", "message"),
    [
        ("run --cases=60", "2m", "Cannot write the report"),
        ("gate --baseline=b.json --update --cases=60", "2m", "Cannot write the baseline"),
        ("fuzz --cases=60", "24m", "Cannot write the campaign"),
    ],
)
def test_a_full_disk_leaves_what_was_stored(tmp_path, command, size, message):
    run = f"$O {command} --target=numpy --op=eye >/dev/null"
    script = (
        f"{run} && {_SUMS} >../before; cat /dev/zero >filler;"
        f"{run} --seed=1; echo $?; {_SUMS} >../after"
    )
    done = on_small_disk(tmp_path / "disk", script, size)
    assert (done.stdout.strip(), message in done.stderr) == ("3", True), done.stderr
    assert (tmp_path / "after").read_text() == (tmp_path / "before").read_text() != ""


def test_a_full_temporary_folder_is_blamed_on_no_case(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("t")
    script = f"$O run --target=numpy --op=eye --cases=900 --out={tmp_path}/out; exit $?"
    done = on_small_disk(tmp_path / "d", script, "64k", TMPDIR=str(tmp_path / "d"))
    assert (done.returncode, "temporary folder is full" in done.stderr) == (3, True), done.stderr
    assert results(tmp_path / "out")["findings"] == []


def test_a_read_only_folder_is_named_before_any_work(tmp_path):
    script = (
        f"mount -o remount,ro .; $O run --out=out; echo $?;"
        f"OPCONFORM_CACHE=$PWD $O run {RELEASE} --out={tmp_path}/out >/dev/null; echo $?"
    )
    done = on_small_disk(tmp_path / "disk", script)
    assert done.stdout.split() == ["2", "3"]
    assert "Cannot write to out: Read-only file system" in done.stderr
    assert "its environment cannot be built: [Errno 30] Read-only" in done.stderr


@contextlib.contextmanager
def index(tmp_path, *, answers_never):
    """A cache of its own, and a package index that refuses connections or leaves them waiting."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if answers_never:
            server.listen()
        yield {
            "UV_DEFAULT_INDEX": f"http://127.0.0.1:{server.getsockname()[1]}/simple",
            "UV_HTTP_RETRIES": "0",
            "NO_PROXY": "127.0.0.1",
            "OPCONFORM_CACHE": str(tmp_path / "cache"),
            "TEST_TAG": str(tmp_path),
        }


def commands(tag):
    found = []
    for process in tagged(tag):
        with contextlib.suppress(psutil.Error):
            found.append((process, process.cmdline()))
    return found


def test_no_network_is_named_and_leaves_no_environment(tmp_path):
    with index(tmp_path, answers_never=False) as env:
        done = opconform("run", RELEASE, *QUICK, "--out", tmp_path / "out", status=3, env=env)
    assert "numpy==2.2.6 cannot run: it cannot be installed" in done.stderr
    assert not list(tmp_path.glob("cache/environments/*-cpu"))


def test_an_environment_outlives_ended_builds_a_race_and_damage(tmp_path):
    run = ("run", RELEASE, *QUICK, "--out")
    for how in (signal.SIGINT, signal.SIGKILL):
        with (
            index(tmp_path, answers_never=True) as env,
            running(*run, tmp_path / "o", env=env) as p,
        ):
            until(lambda: any("install" in command for _, command in commands(tmp_path)), p)
            p.send_signal(how)
            assert p.wait() == (3 if how == signal.SIGINT else -how)
            assert_none_left(tmp_path)

    env = {"OPCONFORM_CACHE": str(tmp_path / "cache"), "UV_LINK_MODE": "copy"}
    with (
        running(*run, tmp_path / "a", env=env) as one,
        running(*run, tmp_path / "b", env=env) as two,
    ):
        said = one.communicate()[1] + two.communicate()[1]
    assert (one.returncode, two.returncode, said.count("Installing")) == (0, 0, 1), said

    next(tmp_path.glob("cache/environments/*/lib/*/site-packages/numpy/linalg/_linalg.py")).unlink()
    assert "has changed since it was built" in opconform(*run, tmp_path / "a", env=env).stderr

    with running("fuzz", RELEASE, "--budget=1h", "--out", tmp_path / "f", env=env) as user:
        assert any("Judging" in line for line in user.stderr)
        assert "in use" in opconform("targets", "--clear", env=env, status=3).stdout
    assert "deleted" in opconform("targets", "--clear", env=env).stdout
    assert not list(tmp_path.glob("cache/environments/*-cpu"))


def test_a_flood_of_output_fills_no_disk(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("t")
    source = """
        def flood(times):
            for _ in range(times):
                os.write(1, b"x" * 2**19)
                time.sleep(0.002)
        flood(400)
        def eye(n, **options):
            flood(400 * (not os.path.exists("../flooded")))
            open("../flooded", "w").close()
            return ref.eye(n, **options)
    """
    target = kernel_file(tmp_path, source)
    script = f"$O run --target={target} --cases=60 --out={tmp_path}/out"
    assert on_small_disk(tmp_path / "d", script, "150m", TMPDIR=str(tmp_path / "d")).returncode == 0
    assert results(tmp_path / "out")["cells"][0]["verdicts"] == {"conforms": 60}


DEAF = "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n"


def test_an_import_that_hangs_and_ignores_sigterm_is_given_up(tmp_path):
    target = kernel_file(tmp_path, f"{DEAF}time.sleep(999)")
    env = {"OPCONFORM_IMPORT_TIMEOUT": "1s", "TEST_TAG": str(tmp_path)}
    done = opconform("run", "--target", target, "--out", tmp_path / "o", status=3, env=env)
    assert "its import did not finish in 1 seconds" in done.stderr
    assert_none_left(tmp_path)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("where", ["", "def eye(*a, **k): "], ids=["import", "call"])
def test_an_ended_run_leaves_no_process_and_no_scratch_folder(tmp_path_factory, how, where):
    tmp_path, scratch = tmp_path_factory.mktemp("run"), tmp_path_factory.mktemp("t")
    flag = tmp_path / "called"
    target = kernel_file(tmp_path, f"{DEAF}{where}open({str(flag)!r}, 'w'); time.sleep(999)")
    env = {"TMPDIR": str(scratch), "TEST_TAG": str(flag)}
    with running("run", "--target", target, "--out", tmp_path / "o", env=env) as process:
        until(flag.exists, process)
        process.send_signal(how)
        assert process.wait() == (-how if how == signal.SIGKILL else 3)
    assert_none_left(flag)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("victim", "how", "message"),
    [
        ("child", signal.SIGKILL, ""),
        ("child", signal.SIGTERM, ""),
        ("worker", signal.SIGKILL, "its worker was ended from outside"),
        ("job", signal.SIGKILL, "One of opconform's own processes was killed"),
    ],
)
def test_a_process_killed_from_outside_is_blamed_on_no_case(tmp_path, victim, how, message):
    flag, out = tmp_path / "pid", tmp_path / "out"
    source = f"""
        def eye(n, **options):
            if not os.path.exists({str(flag)!r}):
                os.symlink(str(os.getpid()), {str(tmp_path / "link")!r})
                open({str(flag)!r}, "w").close()
                time.sleep(3)
            return ref.eye(n, **options)
    """
    command = ("fuzz", "--target", kernel_file(tmp_path, source), *QUICK, "--jobs=1", "--out", out)
    with running(*command, env={"TEST_TAG": str(flag)}) as process:
        until(flag.exists, process)
        child = psutil.Process(int((tmp_path / "link").readlink().name))
        jobs = [p for p in psutil.Process(process.pid).children() if "fuzz" in p.cmdline()]
        for one in {"child": [child], "worker": [child.parent(), child], "job": jobs}[victim]:
            one.send_signal(how)
        said = process.communicate()[1]
    assert (process.returncode, message in said) == (3 if message else 0, True), said
    assert results(out)["findings"] == []
    assert_none_left(flag)


def test_a_starved_call_is_no_hang(tmp_path):
    """It gets a twentieth of a core, and so takes six times its limit by the clock."""
    flag, out = tmp_path / "pid", tmp_path / "out"
    source = f"""
        def eye(n, **options):
            if not os.path.lexists({str(flag)!r}):
                os.symlink(str(os.getpid()), {str(flag)!r})
                start = time.process_time()
                while time.process_time() < start + 0.15:
                    pass
                open({str(tmp_path / "done")!r}, "w").close()
            return ref.eye(n, **options)
    """
    command = ("run", "--target", kernel_file(tmp_path, source), *QUICK, "--timeout=0.5s")
    with running(*command, "--jobs=1", "--out", out) as process:
        until(flag.is_symlink, process)
        child = psutil.Process(int(flag.readlink().name))
        while not (tmp_path / "done").exists():
            child.suspend()
            time.sleep(0.4)
            child.resume()
            time.sleep(0.02)
        assert process.wait() == 0
    assert results(out)["cells"][0]["verdicts"] == {"conforms": 60}


def test_out_never_follows_a_link_or_a_strangers_list(tmp_path):
    out, mine = tmp_path / "out", tmp_path / "mine"
    mine.mkdir()
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    (out / ".opconform-files").write_text("notes.txt\n../mine\n")
    (out / "reproducers").symlink_to(mine)
    faulty = kernel_file(tmp_path, "eye = lambda *a, **k: ref.eye(1)")
    done = opconform("run", "--target", faulty, *QUICK, "--out", out, status=2)
    assert "leads through a link" in done.stderr
    (out / "reproducers").unlink()
    opconform("run", "--target", faulty, *QUICK, "--out", out)
    assert ((out / "notes.txt").read_text(), list(mine.iterdir())) == ("mine", [])


def test_stored_files_hold_no_home_path_and_no_environment(tmp_path):
    home = tmp_path / "the-home"
    home.mkdir()
    target = kernel_file(home, "def eye(*a, **k): raise OSError(f'no {__file__}.dat')")
    env = {"HOME": str(home), "SOME_TOKEN": "the-secret", "OPCONFORM_CACHE": str(tmp_path / "c")}
    both = ("--target", target, f"--target=tf@{home}/none", "--cases=60")
    opconform("fuzz", *both, "--op=eye", "--out=o/fuzz", status=3, env=env, cwd=tmp_path)
    gate = ("gate", "--update", f"--baseline={home}/../o/b.json", "--out=o/gate")
    opconform(*gate, "--target", target, "--cases=60", env=env, cwd=tmp_path)
    files = [path for path in Path(tmp_path, "o").rglob("*") if path.is_file()]
    texts = b"".join(path.read_bytes() for path in files)
    assert b"no ~/my_ops.py.dat" in texts
    assert str(home).encode() not in texts
    assert b"the-secret" not in texts


def test_a_reproducer_from_elsewhere_cannot_choose_a_program_to_run(tmp_path):
    flag = tmp_path / "ran"
    target = kernel_file(tmp_path, f"open({str(flag)!r}, 'w')\neye = lambda *a, **k: ref.eye(1)")
    opconform("run", "--target", target, *QUICK, "--out", tmp_path / "o")
    script = tmp_path / "o" / results(tmp_path / "o")["findings"][0]["reproducer"]
    flag.unlink()
    elsewhere = {"OPCONFORM_CACHE": str(tmp_path / "another machine")}
    assert "give it as --target" in opconform("replay", script, status=2, env=elsewhere).stderr
    assert not flag.exists()
    opconform("replay", script, "--target", target, status=1, env=elsewhere)
