"""The OpenCode source: one unit for each session, in either store."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from reread.files.head import Head
from reread.files.locations import node_at
from reread.model.changes import ExactTexts, FileChange
from reread.model.conversation import Copy
from reread.model.entries import Entry, Json, RawRef, ToolCall
from reread.model.events import Event
from reread.model.json_values import as_list, as_object
from reread.model.usage import UsageCall
from reread.sources.opencode import database, discovery, tables
from reread.sources.opencode.edits import exact_texts
from reread.sources.opencode.files import Files
from reread.sources.opencode.tools import state_of
from reread.sources.resuming import ImportFile, Resume
from reread.sources.source import Listing, Source, Unit


class OpenCode(Source):
    name = discovery.SOURCE
    label = "OpenCode"
    folder_variables = ("XDG_DATA_HOME", "OPENCODE_DB")
    colour = "#b08a2e"
    can_import = True

    def usual_folders(self) -> Iterable[Path]:
        """Only the parts with history: the folder also holds credentials, snapshots and work trees."""
        root = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "opencode"
        # Builds from other release channels have a database each.
        databases = [root / tables.NAME, *sorted(root.glob("opencode-*.db"))]
        if (chosen := os.environ.get("OPENCODE_DB")) and chosen != ":memory:":
            databases.append(root / chosen)
        return [*dict.fromkeys(databases), root / "storage"]

    def recognises(self, head: Head) -> bool:
        return discovery.is_ours(head)

    def units(self, listing: Listing) -> Iterable[Unit]:
        return discovery.units_at(self, listing)

    def resume(self, copy: Copy) -> Resume:
        """OpenCode 1 drops `--prompt` when it is given a session."""
        takes_prompt = (copy.metadata.source_version or "").startswith("2.")
        return Resume("opencode", ("--session",), copy.native_id, "--prompt" if takes_prompt else None)

    def import_file(self, copy: Copy, entries: Sequence[Entry], calls: Sequence[UsageCall]) -> ImportFile:
        from reread.sources.opencode.importing import import_file

        return import_file(copy, entries, calls)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        from reread.sources.opencode.reader import read_session

        plan = unit.plan
        if "storage" in plan:
            return read_session(
                Files(node_at(plan["storage"]), plan["id"], plan["file"]), plan["id"], checkpoint
            )
        return read_session(
            database.Database(unit.files[0], plan["id"], plan["unknown"]), plan["id"], checkpoint
        )

    def raw_record(self, ref: RawRef) -> bytes:
        return database.read_raw(ref) if ref.part else super().raw_record(ref)

    def exact_texts(self, call: ToolCall, change: FileChange, records: Sequence[Json]) -> ExactTexts:
        part = as_object(records[0]) if records else {}
        # In OpenCode 2 the record may be a whole message, and the key then numbers the call's block.
        if blocks := as_list(part.get("content")):
            part = as_object(blocks[int(call.key.partition("#")[2] or 0)])
        state = state_of(part) | {"input": call.input}
        return exact_texts(call.name, call.changes.index(change), change, state)
