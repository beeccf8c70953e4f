"""Writes that survive a power cut."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

# With fewer files, syncing each is quicker than waiting for what other programs have written too.
_MANY_FILES = 16


@contextmanager
def written_durably(file: Path, like: os.stat_result | None = None) -> Iterator[IO[bytes]]:
    """A file that only the user can read, or that has the mode and owner in `like`. No link is followed."""
    file.unlink(missing_ok=True)
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o600)
    with os.fdopen(descriptor, "wb") as out:
        yield out
        out.flush()
        if like:
            own = os.fstat(descriptor)
            if sys.platform != "win32" and (own.st_uid, own.st_gid) != (like.st_uid, like.st_gid):
                os.fchown(descriptor, like.st_uid, like.st_gid)
            file.chmod(like.st_mode & 0o7777)
        sync_file(descriptor)


def replace_durably(staged: Path, file: Path) -> None:
    staged.replace(file)
    sync_folder(file.parent)


def sync_file(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # There `fsync` leaves the data in the drive's own cache. Network volumes refuse this.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_files(files: Sequence[Path]) -> None:
    """Makes files on one disk durable, with a single wait for the disk where the system allows that."""
    for file in files:
        with file.open("r+b") as stream:
            if sys.platform == "linux" and len(files) >= _MANY_FILES:
                import ctypes

                if ctypes.CDLL(None).syncfs(stream.fileno()) == 0:
                    return
            # On macOS only the last has to empty the drive's cache.
            (sync_file if file is files[-1] else os.fsync)(stream.fileno())


def sync_folder(folder: Path) -> None:
    # Windows cannot open a folder, and has no need to.
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)
