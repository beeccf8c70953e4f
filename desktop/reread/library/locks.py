"""The locks that all of Reread's processes share, each given up within a batch or two of being asked for."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from reread.model.errors import Busy

_POLL_SECONDS = 0.01


def pages_lock(cache: Path, patience: float | None = None) -> AbstractContextManager[None]:
    return _in_turn(cache, "index", patience)


def is_pages_lock_awaited(cache: Path) -> bool:
    try:
        with _gate(cache, "index").acquire(0):
            return False
    except Timeout:
        return True


def search_lock(cache: Path, patience: float | None = None) -> AbstractContextManager[None]:
    return _in_turn(cache, "search", patience)


def _gate(cache: Path, name: str) -> FileLock:
    return FileLock(cache / f"{name}-gate.lock")


@contextmanager
def _in_turn(cache: Path, name: str, patience: float | None) -> Iterator[None]:
    """Waiters queue at a gate, so one that has just let go cannot take the lock straight back."""
    gate, lock = _gate(cache, name), FileLock(cache / f"{name}.lock")
    timeout = -1 if patience is None else patience
    try:
        with gate.acquire(timeout, _POLL_SECONDS):
            lock.acquire(timeout, _POLL_SECONDS)
    except Timeout:
        raise Busy from None
    try:
        yield
    finally:
        lock.release()
