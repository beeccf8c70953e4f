"""Hands freed memory back to the system."""

import ctypes
import platform


def return_freed_memory() -> None:
    """glibc keeps what each thread has freed, so a long-lived process would stay as large as its largest job."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
