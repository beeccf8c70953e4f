"""Prepares the files from which an agent imports sessions that were kept from its database."""

import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from reread.files.kept.folder import open_copy
from reread.files.kept.format import StoredCopy
from reread.files.nodes import IN_ARCHIVE
from reread.library.kept_units import units_in
from reread.model.conversation import Copy
from reread.model.entries import Entry
from reread.model.errors import RereadError
from reread.model.events import Select
from reread.model.usage import UsageCall
from reread.sources.registry import source_named


def import_files(copies: Sequence[Copy]) -> tuple[dict[str, bytes], str]:
    """Returns each import file's bytes by its path, and a sentence that tells the user how to import them."""
    files, commands = {}, []
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    for copy in copies:
        location = copy.files[0].partition(IN_ARCHIVE)[0]
        stored, source = open_copy(Path(location)), source_named(copy.source)
        file = source.import_file(copy, *_contents(copy, stored)) if source else None
        if file is None:
            raise RereadError(
                "This conversation came from a database or a shared file, which Reread never writes to, "
                "and its agent cannot import one, so the copy can only be exported."
            )
        folder = Path(stored.manifest.folder)
        name = re.sub(r"[^\w-]", "_", copy.native_id)
        path = str((folder if folder.is_dir() else folder.parent) / "restored" / f"{name}.json")
        if Path(path).exists():
            raise RereadError(f"{path} is there already; import it with: {join([*file.command, path])}")
        files[path] = file.data
        commands.append(join([*file.command, path]))
    return files, f"To finish, run in {copies[0].metadata.project or 'the project'}: {' && '.join(commands)}"


def _contents(copy: Copy, stored: StoredCopy) -> tuple[list[Entry], list[UsageCall]]:
    entries: list[Entry] = []
    calls: list[UsageCall] = []
    is_wanted = False
    for unit in units_in(stored, {})[0]:
        reader = source_named(unit.source)
        for event in reader.read(unit, None) if reader else ():
            if isinstance(event, Select):
                is_wanted = event.native_id == copy.native_id
            elif is_wanted and isinstance(event, Entry):
                entries.append(event)
            elif is_wanted and isinstance(event, UsageCall):
                calls.append(event)
    return entries, calls
