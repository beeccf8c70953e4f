"""Writes a file that appears whole or not at all, and leaves no part of it behind after a kill."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from reread.files.durable import sync_file

# A file that Reread is still writing, or was when it was killed.
STAGED_SUFFIX = ".reread-part"
_BUFFER_BYTES = 1 << 20


@contextmanager
def appearing_whole(file: Path) -> Iterator[IO[bytes]]:
    """On Linux the file has no name until it is complete. Elsewhere the next write there clears a kill's remains."""
    _remove_abandoned(file.parent)
    staged = file.with_name(f".{os.getpid()}-{secrets.token_hex(4)}{STAGED_SUFFIX}")
    nameless = _open_nameless(file.parent)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        with os.fdopen(
            os.open(staged, flags, 0o600) if nameless is None else nameless, "wb", _BUFFER_BYTES
        ) as out:
            yield out
            out.flush()
            sync_file(out.fileno())
            if nameless is not None:
                # Giving a descriptor makes Python use `linkat`, which alone follows the link in /proc.
                os.link(f"/proc/self/fd/{nameless}", staged, src_dir_fd=nameless)
        staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)


def _open_nameless(folder: Path) -> int | None:
    with suppress(OSError):
        if (flag := getattr(os, "O_TMPFILE", 0)) and Path("/proc/self/fd").is_dir():
            return os.open(folder, flag | os.O_WRONLY, 0o600)
    return None


def _remove_abandoned(folder: Path) -> None:
    for part in folder.glob(f".*{STAGED_SUFFIX}"):
        # Late, since every scan imports this module.
        import psutil

        writer, _, token = part.name[1:].removesuffix(STAGED_SUFFIX).partition("-")
        if not (token and writer.isdecimal() and psutil.pid_exists(int(writer))):
            with suppress(OSError):
                part.unlink()
