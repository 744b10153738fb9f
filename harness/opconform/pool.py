"""The processes that do units of work."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from opconform.environments import cache_folder
from opconform.errors import OpconformError


@contextlib.contextmanager
def job_pool(jobs: int) -> Iterator[Executor]:
    """Fork `jobs` processes at once. Call it before any thread or worker is started."""
    # Hypothesis would otherwise keep its notes in the user's working folder.
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(cache_folder() / "hypothesis")
    import hypothesis.strategies  # noqa: F401  (imported once here, not once in each process)

    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _follow_parent)
    try:
        pool.submit(int).result()
        yield pool
    except BrokenProcessPool as error:
        raise OpconformError("One of opconform's own processes was killed.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
