"""Lists and opens the copies in the kept folder, whichever release wrote them."""

import os
import re
from contextlib import suppress
from pathlib import Path

from reread.files.kept.format import SPARE_SUFFIX, SUFFIX, CopyFile, StoredCopy
from reread.files.kept.version_1 import MANIFEST, CopyFolder

_ENTRY = re.compile(r"([0-9a-f]{32}(?:-\w+)?)((?:\.spare)?\.kept)?")


def is_copy(file_name: str) -> bool:
    return file_name == MANIFEST or (file_name.endswith(SUFFIX) and bool(_ENTRY.fullmatch(file_name)))


def open_copy(path: Path) -> StoredCopy:
    """Raises Damaged or TooNew."""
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
