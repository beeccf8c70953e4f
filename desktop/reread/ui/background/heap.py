"""Hands freed memory back to the system."""

import sys


def return_freed_memory() -> None:
    """glibc keeps what each thread has freed, so a long-lived process would stay as large as its largest job."""
    if sys.platform == "linux":
        # Late, since the window imports this module as it starts.
        import ctypes

        # musl has none, and needs none.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
