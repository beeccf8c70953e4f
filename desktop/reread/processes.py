"""Sets the priority, lifetime and memory use of Reread's own processes."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress

_M_ARENA_MAX = -8
_NICENESS = 10


def share_one_heap() -> None:
    """Stops glibc from giving each thread its own heap, which triples the indexer's memory.

    Call it before any thread starts.
    """
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Returns freed memory to the system, or the process would stay as large as its largest job."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        # musl has neither, and needs neither.
        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)


def become_background_process() -> None:
    """Lowers this process's priority, leaves Ctrl+C to its parent, and makes it exit with that parent."""
    # Late, since a window needs none of it.
    import psutil

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
