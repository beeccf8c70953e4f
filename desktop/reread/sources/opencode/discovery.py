"""Makes a unit of each session, from whichever part of OpenCode's folder a scan has reached."""

import re
from collections.abc import Iterator
from functools import partial

from xxhash import xxh3_64_hexdigest

from reread.files.databases import database_stamp
from reread.files.head import Head
from reread.files.nodes import READ_ERRORS, Node
from reread.model.entries import Json
from reread.model.errors import reason_of
from reread.model.json_values import as_object
from reread.sources.opencode import catalogue, files, tables
from reread.sources.source import Listing, Source, Unit
from reread.sources.unknown import unknown_type
from reread.sources.unknown_tables import unsupported_layout

SOURCE = "opencode"
_LOG = "-wal"
# Products built on OpenCode store the same records, under their own name.
_FORK_NAME = re.compile(r"(?:kilo(?:code)?|mimocode)(?:$|[-. ])", re.IGNORECASE)


def is_ours(head: Head) -> bool:
    """The log counts, so that a write to it alone leads straight to its sessions."""
    file = head.file
    if file.name.endswith(_LOG):
        main = _database_of(file)
        return main.is_file and not _FORK_NAME.match(main.name) and catalogue.is_database(Head(main))
    if catalogue.is_database(head):
        return not _FORK_NAME.match(file.name)
    return files.owner_of(head) is not None and not _FORK_NAME.fullmatch(
        file.parent.parent.parent.parent.name
    )


def units_at(source: Source, listing: Listing) -> Iterator[Unit]:
    recognised = listing.files_of(source)
    if _is_storage(listing) and not _FORK_NAME.fullmatch(listing.folder.parent.name):
        yield from _whole_storage(listing)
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
        yield from _database_units(listing, main).values()
        for table, rows in _catalogue(listing, main)["unknown"].items():
            listing.count_unknown(source, unknown_type(table, rows))
    if sessions:
        storage = listing.folder.parent.parent
        if not storage.child(files.MESSAGES).is_folder:
            listing.report(recognised[0], "it is only one record of a session; add OpenCode's whole folder")
            return
        if not all(sessions.values()):
            known = {files.id_of(file): file for file in files.session_files(storage)}
            sessions = {name: file or known.get(name) for name, file in sessions.items()}
        yield from _tree_units(listing, storage, sessions)


def _is_storage(listing: Listing) -> bool:
    children = listing.children
    return (
        files.SESSIONS in children
        and files.MESSAGES in children
        and any(node.name.startswith("ses_") for node in files.children_of(children[files.MESSAGES]))
    )


def _whole_storage(listing: Listing) -> Iterator[Unit]:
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
    return _tree_units(listing, storage, sessions)


def _tree_units(listing: Listing, storage: Node, sessions: dict[str, Node | None]) -> Iterator[Unit]:
    """For a session that was migrated, the database wins."""
    main = storage.parent.child(tables.NAME)
    migrated = _database_units(listing, main) if main.is_file else {}
    for name, file in sessions.items():
        try:
            if unit := migrated.get(name) or _tree_unit(storage, name, file):
                yield unit
        except READ_ERRORS as error:
            listing.report(file or storage, reason_of(error))


def _tree_unit(storage: Node, name: str, file: Node | None) -> Unit | None:
    nodes = [file] if file else []
    nodes += [node for message, parts in files.records_of(storage, name) for node in (message, *parts)]
    if not nodes:
        return None
    return Unit(
        source=SOURCE,
        key=f"{storage.location}|{name}",
        files=tuple(node.location for node in nodes),
        fingerprint=xxh3_64_hexdigest("\n".join(f"{node.name}:{node.stat.stamp}" for node in nodes).encode()),
        modified=max(node.stat.modified for node in nodes),
        size=sum(node.stat.size for node in nodes),
        plan={"id": name, "storage": storage.location, "file": file and file.location},
    )


def _database_units(listing: Listing, main: Node) -> dict[str, Unit]:
    found = _catalogue(listing, main)
    if found["unknown"] and not any(size for _, _, size, _ in found["sessions"].values()):
        listing.report(main, unsupported_layout(found["unknown"]))
    log = main.parent.child(main.name + _LOG)
    locations = (main.location, log.location) if log.is_file else (main.location,)
    return {
        name: Unit(
            SOURCE,
            f"{main.location}|{name}",
            locations,
            stamp,
            modified,
            size,
            {"id": name, "unknown": unknown},
        )
        for name, (stamp, modified, size, unknown) in found["sessions"].items()
    }


def _catalogue(listing: Listing, main: Node) -> dict[str, Json]:
    try:
        stamp = database_stamp(main.location)
        read = partial(catalogue.read_catalogue, main.location, stamp)
        return as_object(listing.remember(main, f"opencode-sessions-{stamp}", read))
    except READ_ERRORS as error:
        listing.report(main, reason_of(error))
        return {"sessions": {}, "unknown": {}}


def _owner(listing: Listing, file: Node) -> tuple[str, bool] | None:
    owner: tuple[str, bool] | None = listing.remember(
        file, "opencode-owner", lambda: files.owner_of(Head(file))
    )
    return owner


def _database_of(file: Node) -> Node:
    return file.parent.child(file.name.removesuffix(_LOG) or file.name)
