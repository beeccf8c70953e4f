"""Finds Gemini CLI's sessions."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reread.files.head import Head
from reread.files.json_stream import JsonStream
from reread.files.locations import node_at
from reread.model.branches_by_leaf import branches_by_leaf
from reread.model.changes import ExactTexts, FileChange
from reread.model.conversation import Copy
from reread.model.entries import Json, ToolCall
from reread.model.events import Checkpoint, Event
from reread.model.json_values import as_text
from reread.model.tree import BranchRule
from reread.sources.gemini import layout
from reread.sources.gemini.messages import stored_call
from reread.sources.gemini.tools import exact_texts
from reread.sources.resuming import Resume
from reread.sources.source import Listing, Source, Unit

_HEADER = ("sessionId", "projectHash")
# Whatever the order of keys, one of these comes early.
_TELLTALES = (b'"projectHash"', b'"lastUpdated"', b'"gemini"')
_REPLY_TYPE = re.compile(rb'"type"\s*:\s*"(gemini|qwen)"')
_QWEN_FOLDER = re.compile(r"[/\\]\.qwen[/\\]")


class Gemini(Source):
    name = "gemini"
    label = "Gemini CLI"
    folder_variables = ("GEMINI_CLI_HOME",)
    colour = "#5b7ff0"
    writes_lines = True
    history_files = r"/chats/.+\.jsonl?"

    @property
    def branch_rule(self) -> BranchRule:
        return branches_by_leaf

    def usual_folders(self) -> Iterable[Path]:
        home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
        # The second is used inside the macOS sandbox.
        return [home / ".gemini" / "tmp", home / ".cache" / ".gemini" / "tmp"]

    def recognises(self, head: Head) -> bool:
        if _is_qwen_code(head):
            return False
        # By its place too, since a session that is being rewritten may have no content yet.
        if layout.is_named_as_session(head.file):
            return True
        if not head.is_json or not any(word in head.data for word in _TELLTALES):
            return False
        with JsonStream(head.file) as stream:
            if len(stream.outline(_HEADER)) == len(_HEADER):
                return True
        return any(record.get("type") == "gemini" and "timestamp" in record for record in head.records())

    def units(self, listing: Listing) -> Iterator[Unit]:
        files = listing.files_of(self)
        if not files:
            return
        project, markers = layout.project_of(listing.folder)
        names = {file.name for file in files}
        # Resuming a .json session copies it into a .jsonl, which goes on from there.
        for file in (
            file for file in files if not (file.name.endswith(".json") and f"{file.name}l" in names)
        ):
            stat, locations = file.stat, (file.location, *markers)
            yield Unit(
                self.name,
                file.location,
                locations,
                f"{stat.stamp} {project}",
                stat.modified,
                stat.size,
                project,
            )

    def session_opened_by(self, record: dict[str, Json]) -> str:
        return as_text(record.get("sessionId")) if "projectHash" in record else ""

    def resume(self, copy: Copy) -> Resume:
        # A prompt given with --resume is sent before the history is loaded, and is saved outside the session.
        return Resume("gemini", ("--resume",), copy.native_id, None)

    def exact_texts(self, call: ToolCall, change: FileChange, records: Sequence[Json]) -> ExactTexts:
        return exact_texts(stored_call(call.key, records[0]), change)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        from reread.sources.gemini.reader import read_session

        fingerprint, state = checkpoint or (None, None)
        # A reading that ended after its batch's deadline is asked once more, from its checkpoint.
        if fingerprint == unit.fingerprint:
            return
        for event in read_session(node_at(unit.files[0]), unit.plan, state):
            yield Checkpoint([unit.fingerprint, event.state]) if type(event) is Checkpoint else event


def _is_qwen_code(head: Head) -> bool:
    """Qwen Code is a fork, whose earlier sessions differ only in their folder and their replies' type."""
    if b'"qwen"' in head.data and (reply := _REPLY_TYPE.search(head.data)):
        return reply[1] == b"qwen"
    return bool(_QWEN_FOLDER.search(head.file.location))
