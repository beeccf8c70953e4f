"""The processes that parse, so that neither a window nor one core sets the pace."""

import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from reread.library.database import Database
from reread.library.intake import Task, take_in

WORKER_COUNT = min(os.cpu_count() or 1, 4)
_NICENESS = 10


def start_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(WORKER_COUNT, multiprocessing.get_context("spawn"), become_background_process)


def take_in_worker(cache_folder: Path, task: Task, deadline: float) -> bool:
    return take_in(_database(cache_folder), task, deadline)


def become_background_process() -> None:
    """Yields to the window, leaves Ctrl+C to the parent, and never outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
    collect_garbage_rarely()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def collect_garbage_rarely() -> None:
    """Parsing makes millions of objects and next to no cycles."""
    gc.freeze()
    gc.set_threshold(200_000)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@cache
def _database(cache_folder: Path) -> Database:
    return Database(cache_folder)
