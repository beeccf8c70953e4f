"""Lists and opens the copies in the kept folder, whichever release wrote them."""

import os
import re
from bisect import bisect_right
from contextlib import suppress
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import IO

from reread.files.kept.format import SPARE_SUFFIX, SUFFIX, CopyFile, KeptFile, StoredCopy
from reread.files.kept.version_1 import MANIFEST, CopyFolder
from reread.files.members import Archive, Member
from reread.files.nodes import DiskNode, Stat
from reread.files.spools import open_part

_ENTRY = re.compile(r"([0-9a-f]{32}(?:-\w+)?)((?:\.spare)?\.kept)?")


def is_copy(file_name: str) -> bool:
    return file_name == MANIFEST or (file_name.endswith(SUFFIX) and bool(_ENTRY.fullmatch(file_name)))


def open_copy(path: Path) -> StoredCopy:
    """Opens the copy whose manifest is in that file. Raises Damaged or TooNew."""
    return CopyFolder(path) if path.name == MANIFEST else CopyFile(path)


def copy_path(folder: Path, name: str) -> Path | None:
    """Gives the file to open the named copy by, or None if nothing is left of it."""
    for end in (SUFFIX, SPARE_SUFFIX):
        if (file := folder / f"{name}{end}").exists():
            return file
    return folder / name / MANIFEST if (folder / name).is_dir() else None


def list_copies(folder: Path) -> dict[str, bool]:
    """Gives each copy's name, and whether it has a folder in the format of 0.1.0."""
    copies: dict[str, bool] = {}
    with suppress(FileNotFoundError, NotADirectoryError):
        for match in filter(None, map(_ENTRY.fullmatch, os.listdir(folder))):  # noqa: PTH208
            copies[match[1]] = copies.get(match[1]) or not match[2]
    return copies


def files_in(copy: StoredCopy) -> Archive:
    """Returns the files of a kept copy, each at its original path, for the ordinary sources to read."""
    members = {
        file.path: Member(Stat(file.size, 0, file.stamp), partial(_open_file, copy, file))
        for file in copy.manifest.files
    }
    # The limit on expansion is for strangers' archives, and these bytes lay on the user's own disk.
    return Archive(DiskNode(str(copy.path)), members, packed_size=sum(f.size for f in copy.manifest.files))


def _open_file(copy: StoredCopy, file: KeptFile) -> IO[bytes]:
    starts, unpacked = [0, *accumulate(frame.size for frame in file.frames)], lru_cache(1)(copy.unpacked)

    def read_at(start: int, length: int) -> bytes:
        index = bisect_right(starts, start) - 1
        offset = start - starts[index]
        return unpacked(file.frames[index])[offset : offset + length] if length else b""

    return open_part(read_at, file.size)
