"""Finds Pi's sessions."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from reread.files.head import Head
from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, DiskNode
from reread.model.branches_by_leaf import branches_by_leaf
from reread.model.changes import ExactTexts, FileChange
from reread.model.conversation import Copy
from reread.model.entries import Json, ToolCall
from reread.model.events import Event
from reread.model.json_values import as_object, as_text, parse_json
from reread.model.tree import BranchRule
from reread.sources.pi_format.edits import exact_texts
from reread.sources.pi_format.owner import is_openclaws, is_pi_folder
from reread.sources.pi_format.records import OPENING_RECORDS, is_entry
from reread.sources.resuming import Resume
from reread.sources.source import ORIGINAL, Source, Unit


class _Resume(Resume):
    def arguments(self, prompt: str = "") -> list[str]:
        # Pi would take it for an option or a file to attach, and not every version knows `--`.
        return super().arguments(f" {prompt}" if prompt.startswith(("-", "@")) else prompt)


class Pi(Source):
    name = "pi"
    label = "Pi"
    folder_variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    colour = "#b0609e"
    writes_lines = True
    history_files = r"/(?:sessions|--[^/]*--)/[^/]+\.jsonl"
    former_name = "openclaw"

    @property
    def branch_rule(self) -> BranchRule:
        return branches_by_leaf

    def usual_folders(self) -> Iterable[Path]:
        home = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()
        chosen = filter(None, (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), _folder_in_settings(home)))
        # A relative folder lies in each project, and so has no one place.
        folders = (folder for name in chosen if (folder := Path(os.path.expanduser(name))).is_absolute())  # noqa: PTH111
        return list(dict.fromkeys([home / "sessions", *folders]))

    def recognises(self, head: Head) -> bool:
        first = next(filter(is_entry, islice(head.records(), OPENING_RECORDS)), None)
        if first is None:
            return False
        # Without its header, only the folder says that a file is Pi's.
        if first["type"] != "session":
            return is_pi_folder(head.file.parent.name)
        return not is_openclaws(head, first["id"])

    def session_opened_by(self, record: dict[str, Json]) -> str:
        return as_text(record.get("id")) if record.get("type") == "session" else ""

    def resume(self, copy: Copy) -> Resume | None:
        """Pi appends to the file that it is given, so only its own will do."""
        is_own = copy.rank == ORIGINAL and isinstance(node_at(copy.files[0]), DiskNode)
        return _Resume("pi", ("--session",), copy.files[0]) if is_own else None

    def exact_texts(self, call: ToolCall, change: FileChange, records: Sequence[Json]) -> ExactTexts:
        return exact_texts(call, change, records)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        from reread.sources.pi.reader import read_session

        return read_session(node_at(unit.files[0]), checkpoint)


def _folder_in_settings(home: Path) -> str:
    file = DiskNode(str(home / "settings.json"))
    try:
        return as_text(as_object(parse_json(file.read())).get("sessionDir")) if file.is_file else ""
    except (*READ_ERRORS, ValueError):
        return ""
