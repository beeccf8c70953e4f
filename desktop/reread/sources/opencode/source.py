"""Finds OpenCode's sessions, in its database or its older JSON files, and makes a unit of each."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection

from xxhash import xxh3_64_hexdigest

from reread.files.head import Head
from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, Node
from reread.model.changes import ExactTexts, FileChange
from reread.model.conversation import Copy
from reread.model.entries import Entry, Json, RawRef, ToolCall
from reread.model.errors import reason_of
from reread.model.events import Event
from reread.model.json_values import as_list, as_object
from reread.model.usage import UsageCall
from reread.sources.base.sqlite import SqliteSource, UnknownRows
from reread.sources.opencode import files
from reread.sources.opencode.catalogue import NAME, TABLES, UNREAD_TABLES, list_sessions
from reread.sources.opencode.database import Database, read_raw
from reread.sources.opencode.edits import exact_texts
from reread.sources.opencode.files import Files
from reread.sources.opencode.messages import state_of
from reread.sources.opencode.store import Store
from reread.sources.source import ImportFile, Listing, Resume, Unit

_LOG = "-wal"
# Products built on OpenCode store the same records, under their own name.
_FORK_NAME = re.compile(r"(?:kilo(?:code)?|mimocode)(?:$|[-. ])", re.IGNORECASE)


class OpenCode(SqliteSource):
    name = "opencode"
    label = "OpenCode"
    folder_variables = ("XDG_DATA_HOME", "OPENCODE_DB")
    colour = "#b08a2e"
    can_import = True
    database_name = NAME
    layouts = (
        ("part", "message", "session"),
        ("session_message", "session_v2"),
        ("session_message", "session"),
    )
    tables = TABLES
    unread_tables = UNREAD_TABLES

    def usual_folders(self) -> Iterable[Path]:
        """Only the parts with history: the folder also holds credentials, snapshots and work trees."""
        root = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser() / "opencode"
        # Builds from other release channels have a database each.
        databases = [root / NAME, *sorted(root.glob("opencode-*.db"))]
        if (chosen := os.environ.get("OPENCODE_DB")) and chosen != ":memory:":
            databases.append(root / chosen)
        return [*dict.fromkeys(databases), root / "storage"]

    def recognises(self, head: Head) -> bool:
        """The log counts too, so that a write to it alone leads straight to its sessions."""
        file = head.file
        if file.name.endswith(_LOG):
            main = _database_of(file)
            return main.is_file and not _FORK_NAME.match(main.name) and super().recognises(Head(main))
        if super().recognises(head):
            return not _FORK_NAME.match(file.name)
        return files.owner_of(head) is not None and not _FORK_NAME.fullmatch(
            file.parent.parent.parent.parent.name
        )

    def list_sessions(self, connection: Connection, location: str, unknown: UnknownRows) -> tuple[Json, bool]:
        sessions = list_sessions(connection, unknown)
        return sessions, any(size for _, _, size, _ in sessions.values())

    def units(self, listing: Listing) -> Iterator[Unit]:
        recognised = listing.files_of(self.name)
        if _is_storage(listing) and not _FORK_NAME.fullmatch(listing.folder.parent.name):
            yield from self._whole_storage(listing)
        databases: dict[str, Node] = {}
        # By session: its own file, if that is among these.
        sessions: dict[str, Node | None] = {}
        for file in recognised:
            if owner := _owner(listing, file):
                sessions[owner[0]] = file if owner[1] else sessions.get(owner[0])
            else:
                main = _database_of(file)
                databases[main.location] = main
        for main in databases.values():
            yield from self._database_units(listing, main).values()
        if sessions:
            storage = listing.folder.parent.parent
            if not storage.child(files.MESSAGES).is_folder:
                listing.report(
                    recognised[0], "it is only one record of a session; add OpenCode's whole folder"
                )
                return
            if not all(sessions.values()):
                known = {files.id_of(file): file for file in files.session_files(storage)}
                sessions = {name: file or known.get(name) for name, file in sessions.items()}
            yield from self._tree_units(listing, storage, sessions)

    def resume(self, copy: Copy) -> Resume:
        """OpenCode 1 drops `--prompt` when it is given a session."""
        takes_prompt = (copy.metadata.source_version or "").startswith("2.")
        return Resume("opencode", ("--session",), copy.native_id, "--prompt" if takes_prompt else None)

    def import_file(self, copy: Copy, entries: Sequence[Entry], calls: list[UsageCall]) -> ImportFile:
        from reread.sources.opencode.importing import import_file

        return import_file(copy, entries, calls)

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        from reread.sources.opencode.reader import read_session

        plan = unit.plan
        store: Store
        if "storage" in plan:
            store = Files(node_at(plan["storage"]), plan["id"], plan["file"])
        else:
            store = Database(unit.files[0], plan["id"], plan["unknown"])
        return read_session(store, plan["id"], checkpoint)

    def stored_row(self, ref: RawRef) -> bytes:
        return read_raw(ref)

    def exact_texts(self, call: ToolCall, change: FileChange, records: Sequence[Json]) -> ExactTexts:
        part = as_object(records[0]) if records else {}
        # In OpenCode 2 the record may be a whole message, and the key then numbers the call's block.
        if blocks := as_list(part.get("content")):
            part = as_object(blocks[int(call.key.partition("#")[2] or 0)])
        state = state_of(part) | {"input": call.input}
        return exact_texts(call.name, call.changes.index(change), change, state)

    def _whole_storage(self, listing: Listing) -> Iterator[Unit]:
        """Claims the many small files, so that the scan does not open each."""
        storage = listing.folder
        for name in (files.SESSIONS, files.MESSAGES, files.PARTS, "session_diff"):
            listing.claim(storage.child(name))
        folders = files.children_of(storage, files.MESSAGES)
        sessions: dict[str, Node | None] = {folder.name: None for folder in folders if folder.is_folder}
        for file in files.session_files(storage):
            name = files.id_of(file)
            if name not in sessions and (owner := _owner(listing, file)):
                name = owner[0]
            if name in sessions:
                sessions[name] = sessions[name] or file
        return self._tree_units(listing, storage, sessions)

    def _tree_units(
        self, listing: Listing, storage: Node, sessions: dict[str, Node | None]
    ) -> Iterator[Unit]:
        """For a session that was migrated, the database wins."""
        main = storage.parent.child(NAME)
        migrated = self._database_units(listing, main) if main.is_file else {}
        for name, file in sessions.items():
            try:
                if unit := migrated.get(name) or self._tree_unit(storage, name, file):
                    yield unit
            except READ_ERRORS as error:
                listing.report(file or storage, reason_of(error))

    def _tree_unit(self, storage: Node, name: str, file: Node | None) -> Unit | None:
        nodes = [file] if file else []
        nodes += [node for message, parts in files.records_of(storage, name) for node in (message, *parts)]
        if not nodes:
            return None
        return Unit(
            source=self.name,
            key=f"{storage.location}|{name}",
            files=tuple(node.location for node in nodes),
            fingerprint=xxh3_64_hexdigest(
                "\n".join(f"{node.name}:{node.stat.stamp}" for node in nodes).encode()
            ),
            modified=max(node.stat.modified for node in nodes),
            size=sum(node.stat.size for node in nodes),
            plan={"id": name, "storage": storage.location, "file": file and file.location},
        )

    def _database_units(self, listing: Listing, main: Node) -> dict[str, Unit]:
        log = main.parent.child(main.name + _LOG)
        paths = (main.location, log.location) if log.is_file else (main.location,)
        return {
            name: Unit(
                self.name, f"{main.location}|{name}", paths, stamp, at, size, {"id": name, "unknown": unknown}
            )
            for name, (stamp, at, size, unknown) in (self.sessions_in(main, listing) or {}).items()
        }


def _is_storage(listing: Listing) -> bool:
    children = listing.children
    return (
        files.SESSIONS in children
        and files.MESSAGES in children
        and any(node.name.startswith("ses_") for node in files.children_of(children[files.MESSAGES]))
    )


def _owner(listing: Listing, file: Node) -> tuple[str, bool] | None:
    owner: tuple[str, bool] | None = listing.remember(
        file, "opencode-owner", lambda file: files.owner_of(Head(file))
    )
    return owner


def _database_of(file: Node) -> Node:
    return file.parent.child(file.name.removesuffix(_LOG) or file.name)
