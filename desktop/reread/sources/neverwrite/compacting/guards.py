"""Refuses to write when that could do harm. NeverWrite takes no lock and honours none."""

import os
import re
import shutil
import socket
from contextlib import suppress
from pathlib import Path

import psutil

from reread.model.errors import RereadError
from reread.model.sizes import size_text
from reread.sources.compactor import Job
from reread.sources.neverwrite.compacting.session import vault_of
from reread.sources.neverwrite.folder import INDEX, TRANSCRIPT
from reread.sources.neverwrite.places import SESSIONS, app_data_folders, is_in_storage_root

# The app, its helpers and its backend. Linux cuts a process's name at 15 characters.
_PROGRAM = re.compile(r"neverwrite( dev| helper.*|-nati.*|.*\.appimage)?(\.exe)?", re.IGNORECASE)
Stamps = dict[str, tuple[int, int, int]]


class Changed(RereadError):
    def __init__(self) -> None:
        super().__init__("Another program changed the session meanwhile, so it is left as it is.")


def check_writable(job: Job) -> None:
    if not job.is_private and (process := _running_neverwrite()):
        raise RereadError(
            f"NeverWrite is running (process {process}) and could save meanwhile; quit it first."
        )
    if vault_of(job.place).is_moving:
        raise RereadError("NeverWrite has not finished moving this vault's history; let it finish first.")
    for path in (job.place, job.place / TRANSCRIPT, job.place / INDEX):
        if path.exists() and _is_read_only(path):
            raise RereadError(f"{path} is read-only.")


def check_room(job: Job, staged_bytes: int, backup_bytes: int = 0) -> None:
    workspace = _nearest_existing(job.backup)
    if _volume(workspace) == _volume(job.place):
        needs = {job.place: staged_bytes + backup_bytes}
    else:
        needs = {staging_parent(job): staged_bytes, workspace: backup_bytes}
    for folder, needed in needs.items():
        if (free := shutil.disk_usage(folder).free) < needed:
            raise RereadError(
                f"There is too little disk space: {size_text(needed)} is needed for a while "
                f"on the disk of {folder}, and {size_text(free)} is free."
            )


def staging_parent(job: Job) -> Path:
    """Returns a folder outside NeverWrite's history from which a rename can reach the session."""
    place = job.place.resolve()
    if _volume(_nearest_existing(job.backup)) == _volume(place):
        return job.backup
    outside = place.parent.parent.parent if place.parent.name == SESSIONS else place.parent
    while is_in_storage_root(outside):
        outside = outside.parent
    if _volume(outside) != _volume(place) or _is_read_only(outside):
        raise RereadError(
            f"The new files must be prepared outside NeverWrite's history on the same disk, "
            f"and {outside} is read-only or on another one."
        )
    return outside


def stamps(folder: Path) -> Stamps:
    """Describes a folder's files in a way that differs after any save."""
    stats = {file.name: file.lstat() for file in folder.iterdir() if file.name != ".DS_Store"}
    return {name: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}


def begin_swapping(job: Job, seen: Stamps) -> None:
    """Makes the last checks, and notes in the journal that the session's files are about to change."""
    check_writable(job)
    if stamps(job.place) != seen:
        raise Changed
    job.notes["is_swapping"] = True
    job.save()


def _running_neverwrite() -> int | None:
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            if _PROGRAM.fullmatch(process.info["name"] or "") and process.status() != psutil.STATUS_ZOMBIE:
                return process.pid
    # A development build goes by Electron's name, but leaves a link to "<host>-<process>".
    for folder in app_data_folders():
        with suppress(OSError, ValueError, OverflowError):
            host, _, number = str((folder / "SingletonLock").readlink()).rpartition("-")
            if host == socket.gethostname() and psutil.pid_exists(int(number)):
                return int(number)
    return None


def _is_read_only(path: Path) -> bool:
    """Tells whether a path is read-only. Its mode counts too, because `access` lets the superuser write anywhere."""
    return not os.access(path, os.W_OK) or not path.stat().st_mode & 0o222


def _nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())


def _volume(path: Path) -> tuple[int, str]:
    """Identifies the mount that a path is on. A rename cannot cross between two, even of one device."""
    real = path.resolve()
    mounts = {each.mountpoint for each in psutil.disk_partitions(all=True)}
    return real.stat().st_dev, next((str(each) for each in (real, *real.parents) if str(each) in mounts), "")
