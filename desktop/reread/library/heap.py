"""Keeps a long-lived process from holding on to freed memory, as glibc would have it do."""

import sys

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Before any threads start. Else each new one, as for every batch that is indexed, may fill a heap of its own."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Else the process would stay as large as its largest job."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        # musl has neither, and needs neither.
        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)
