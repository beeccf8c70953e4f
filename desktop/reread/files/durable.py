"""Writes files so that they survive a power cut, and appear whole or not at all."""

import os
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

# With fewer files, syncing each is quicker than waiting for what other programs have written too.
_MANY_FILES = 16
# A file that Reread is still writing, or was when it was killed.
STAGED_SUFFIX = ".reread-part"
_BUFFER_BYTES = 1 << 20
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


@contextmanager
def written_durably(file: Path, like: os.stat_result | None = None) -> Iterator[IO[bytes]]:
    """Writes a file that only the user can read, or with the mode and owner in `like`. No link is followed."""
    file.unlink(missing_ok=True)
    descriptor = os.open(file, _NEW_FILE, 0o600)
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


@contextmanager
def appearing_whole(file: Path) -> Iterator[IO[bytes]]:
    """Writes a file atomically. On Linux a kill leaves nothing; elsewhere the next write there clears its remains."""
    _remove_abandoned(file.parent)
    staged = file.with_name(f".{os.getpid()}-{secrets.token_hex(4)}{STAGED_SUFFIX}")
    nameless = _open_nameless(file.parent)
    try:
        descriptor = os.open(staged, _NEW_FILE, 0o600) if nameless is None else nameless
        with os.fdopen(descriptor, "wb", _BUFFER_BYTES) as out:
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
