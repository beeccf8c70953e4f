"""Provides the file locks that let Reread's processes take turns at writing pages and the search index."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from reread.model.errors import Busy

_POLL_SECONDS = 0.01


def pages_lock(cache: Path, lock_timeout: float | None = None) -> AbstractContextManager[None]:
    return _fair_lock(cache, "index", lock_timeout)


def is_pages_lock_awaited(cache: Path) -> bool:
    try:
        with _gate(cache, "index").acquire(0):
            return False
    except Timeout:
        return True


def search_lock(cache: Path, lock_timeout: float | None = None) -> AbstractContextManager[None]:
    return _fair_lock(cache, "search", lock_timeout)


def _gate(cache: Path, name: str) -> FileLock:
    return FileLock(cache / f"{name}-gate.lock")


@contextmanager
def _fair_lock(cache: Path, name: str, lock_timeout: float | None) -> Iterator[None]:
    """Takes a lock through a second, gate lock, so that whoever has just released it cannot jump the queue."""
    gate, lock = _gate(cache, name), FileLock(cache / f"{name}.lock")
    timeout = -1 if lock_timeout is None else lock_timeout
    try:
        with gate.acquire(timeout, _POLL_SECONDS):
            lock.acquire(timeout, _POLL_SECONDS)
    except Timeout:
        raise Busy from None
    try:
        yield
    finally:
        lock.release()
