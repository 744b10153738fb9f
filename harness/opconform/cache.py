"""The folder in which opconform keeps what it can make again."""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Where it is."""
    chosen = os.environ.get("OPCONFORM_CACHE")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("opconform")


@contextlib.contextmanager
def locked(
    path: Path, *, shared: bool = False, waits: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Hold a lock on a file or a folder. Raises BlockingIOError once `waits` says to give up."""
    descriptor = os.open(path, os.O_RDONLY | (0 if path.is_dir() else os.O_CREAT), 0o666)
    try:
        while True:
            try:
                fcntl.flock(
                    descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB
                )
                break
            except BlockingIOError:
                if not waits():
                    raise
                time.sleep(0.1)
        yield
    finally:
        os.close(descriptor)
