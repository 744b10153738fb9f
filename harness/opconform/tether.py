"""Processes and a scratch folder that end with this process, however it ends."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from opconform.errors import TargetError

# The shell waits for its input to close, which even SIGKILL of its parent brings about.
_KILL_GROUP = "read _; kill -KILL 0"
_REMOVE = 'read _; sleep 0.3; rm -rf -- "$0"'


class Tether:
    """A process group that is killed as a whole. Threads may start processes in it at any time."""

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="opconform-"))
        self._leader, self._cleaner = (self._watcher(s) for s in (_KILL_GROUP, _REMOVE))
        self._started: list[subprocess.Popen[bytes]] = []
        self._lock, self.is_cut = threading.Lock(), False
        return self

    def _watcher(self, script: str) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        command = ["/bin/sh", "-c", script, str(self.folder)]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
        )

    def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        """Start a process in the group. The options are those of `Popen`."""
        with self._lock:
            if self.is_cut:
                raise TargetError("it was stopped")
            process = subprocess.Popen(command, process_group=self._leader.pid, **options)
            self._started.append(process)
            return process

    def cut(self) -> None:
        """Kill the group, and refuse to start more."""
        with self._lock:
            if not self.is_cut:
                self.is_cut = True
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._leader.pid, signal.SIGKILL)

    def __exit__(self, *_: object) -> None:
        self.cut()
        for process in (*self._started, self._leader):
            _end(process)
        shutil.rmtree(self.folder, ignore_errors=True)
        _end(self._cleaner)


def _end(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
