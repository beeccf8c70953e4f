"""Gathers the evidence in an agent's folder, from whichever part of it a scan has reached."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from reread.files.compressed import ZSTD_MAGIC
from reread.files.databases import SQLITE_MAGIC, database_stamp, has_table
from reread.files.head import Head
from reread.files.nodes import READ_ERRORS, Node, Unreadable
from reread.model.entries import Json
from reread.model.errors import reason_of
from reread.model.json_values import as_text
from reread.sources.openclaw import names
from reread.sources.openclaw.chains import Evidence
from reread.sources.openclaw.database import EVENTS, read_catalogue
from reread.sources.openclaw.index import IndexEntry, read_index
from reread.sources.openclaw.segments import Segment, opening_of, opening_of_packed
from reread.sources.source import Listing
from reread.sources.unknown_tables import unsupported_layout


@dataclass(slots=True)
class Agent:
    evidence: Evidence
    # By session id: files that belong to a segment without being its `location`.
    other_files: dict[str, list[str]] = field(default_factory=dict)
    # The number of rows in each unknown table, by the database's location.
    unknown_rows: dict[str, dict[str, int]] = field(default_factory=dict)


def describe(head: Head) -> dict[str, Json] | None:
    """What kind of history the file holds, with a transcript's opening; None if it holds none."""
    file = head.file
    if head.data.startswith(SQLITE_MAGIC):
        # By its own name it is ours even while its tables are only in the log.
        return {"storage": "database"} if file.name == names.DATABASE or has_table(file, EVENTS) else None
    is_archive = names.parse_name(file.name).ending is not None
    is_packed = head.data.startswith(ZSTD_MAGIC)
    opening = None
    if is_packed:
        with file.open() as stream:
            try:
                opening = opening_of_packed(stream)
            except Unreadable:
                if is_archive:
                    opening = {}
    else:
        opening = opening_of(head.records())
    # Only OpenClaw gives an archive's name, so a damaged or empty one still takes its place.
    if opening is None and not is_archive:
        return None
    return {"storage": "packed" if is_packed else "file", **(opening or {})}


def agents_at(listing: Listing, recognised: list[Node]) -> Iterator[Agent]:
    """The agent that the folder is part of, and one for each database that was taken out of its place."""
    folder = listing.folder
    home = folder.parent.parent if folder.name == names.COLD_FOLDER else folder.parent
    database = home.child(names.AGENT_FOLDER, names.DATABASE)
    sessions = home.child(names.SESSIONS_FOLDER)
    parts = (database.parent, sessions, sessions.child(names.COLD_FOLDER))
    in_place = database.is_file and any(part.location == folder.location for part in parts)
    if in_place:
        yield _Gatherer(listing, home).gather(database, sessions)
    if not in_place or folder.name == names.AGENT_FOLDER:
        gatherer = _Gatherer(listing, home if folder.name == names.SESSIONS_FOLDER else folder)
        yield gatherer.gather(None, folder, {file.name for file in recognised})
    for file in recognised:
        gatherer = _Gatherer(listing, file)
        is_stray = not in_place or not (file.location == database.location or names.is_backup(file.name))
        if is_stray and gatherer.described(file).get("storage") == "database":
            yield gatherer.gather(file, None)


class _Gatherer:
    def __init__(self, listing: Listing, home: Node) -> None:
        self._listing = listing
        self._evidence = Evidence(home.location)
        self._agent = Agent(self._evidence)

    def gather(self, database: Node | None, sessions: Node | None, ours: set[str] | None = None) -> Agent:
        """`ours` names the transcripts, for a folder that may also hold Pi's."""
        if database:
            self._add_database(database, (sessions or database.parent).child(names.COLD_FOLDER))
        if sessions and sessions.is_folder:
            try:
                self._add_folder(sessions, ours)
            except READ_ERRORS as error:
                self._listing.report(sessions, reason_of(error))
        return self._agent

    def described(self, file: Node) -> dict[str, Json]:
        return self._learn(file, "opening", lambda: describe(Head(file))) or {}

    def _learn(self, file: Node, name: str, compute: Callable[[], Json]) -> Json:
        try:
            return self._listing.remember(file, f"openclaw-{name}", compute)
        except READ_ERRORS as error:
            self._listing.report(file, reason_of(error))
            return None

    def _add_database(self, database: Node, cold_folder: Node) -> None:
        name = f"catalogue-{database_stamp(database.location)}"
        catalogue = self._learn(database, name, partial(read_catalogue, database.location)) or {}
        self._evidence.entries += [IndexEntry(**fields) for fields in catalogue.get("entries", ())]
        unknown = catalogue.get("unknown", {"rows": {}, "sessions": {}})
        self._agent.unknown_rows[database.location] = unknown["rows"]
        if unknown["rows"] and not catalogue["segments"]:
            self._listing.report(database, unsupported_layout(unknown["rows"]))
        for fields in catalogue.get("segments", ()):
            segment = Segment(**fields)
            segment.unknown_tables = unknown["sessions"].get(segment.id, {})
            if segment.storage == "packed":
                segment = self._in_cold_file(segment, database, cold_folder)
            self._evidence.segments.append(segment)

    def _in_cold_file(self, segment: Segment, database: Node, cold_folder: Node) -> Segment:
        try:
            file = cold_folder.child(segment.row)
        except Unreadable:
            file = cold_folder
        if file.is_file:
            opening = self.described(file) | {"storage": "packed", "header_id": segment.id}
            self._agent.other_files.setdefault(segment.id, []).append(database.location)
            return _file_segment(file, names.TranscriptName(segment.stem), opening | {"key": segment.key})
        segment.storage = "lost"
        return segment

    def _add_folder(self, folder: Node, ours: set[str] | None) -> None:
        # The listing's own nodes have their status already.
        known = self._listing.children if folder.location == self._listing.folder.location else {}
        nodes = [known.get(node.name, node) for node in folder.children() if _is_unicode(node.name)]
        transcripts: list[tuple[Node, Segment]] = []
        backups: list[tuple[Node, Segment]] = []
        unrecognised = []
        for file in (node for node in nodes if node.is_file):
            if file.name == names.INDEX:
                entries = self._learn(file, "index", partial(read_index, file)) or ()
                self._evidence.entries += [IndexEntry(**fields) for fields in entries]
            elif file.name.endswith(names.TRAJECTORY_SUFFIX):
                self._evidence.trajectories |= self._learn(file, "trace", partial(_traced_key, file)) or {}
            elif (opening := self.described(file)).get("storage") in ("file", "packed"):
                if ours is not None and file.name in known and file.name not in ours:
                    continue
                segment = _file_segment(file, names.parse_name(file.name), opening)
                (backups if names.is_backup(file.name) else transcripts).append((file, segment))
            elif file.name.endswith(".jsonl"):
                unrecognised.append(file)
        # A backup that was taken out of its folder is all that its reader has.
        if not transcripts and folder.name != names.SESSIONS_FOLDER:
            transcripts = backups
        # A live file just made by a reset is still empty, and is known by its name alone.
        stems = {segment.stem for _, segment in transcripts}
        stems.update(name for entry in self._evidence.entries for name in (entry.stem, entry.session_id))
        for file in unrecognised:
            if (name := names.parse_name(file.name)).stem in stems:
                transcripts.append((file, _file_segment(file, name, {"storage": "file"})))
        self._add_files(transcripts)

    def _add_files(self, transcripts: list[tuple[Node, Segment]]) -> None:
        """Where the database holds the same segment, its copy is the one that is read."""
        stored = self._evidence.segments
        blobs = {s.row.removesuffix(".zst"): s for s in stored if s.storage == "archive-blob"}
        windows = {s.id: s for s in stored if not s.ending and (s.storage != "window" or s.last_seq >= 0)}
        for file, segment in transcripts:
            twin = blobs.get(file.name.removesuffix(".zst")) if segment.ending else windows.get(segment.id)
            if twin:
                self._agent.other_files.setdefault(twin.id, []).append(file.location)
            else:
                stored.append(segment)
        # A window without events gives way to the file that was never imported into it.
        filed = {s.id: s for s in stored if s.storage == "file" and not s.ending}
        for window in [s for s in stored if s.storage == "window" and s.id in filed]:
            filed[window.id].key = window.key
            stored.remove(window)


def _file_segment(file: Node, name: names.TranscriptName, opening: dict[str, Json]) -> Segment:
    stat = file.stat
    return Segment(
        **opening,
        location=file.location,
        stem=name.stem,
        ending=name.ending,
        ended_at=name.ended_at,
        stamp=stat.stamp,
        size=stat.size,
        modified=stat.modified,
    )


def _traced_key(file: Node) -> dict[str, str]:
    first = next(Head(file).records(), {})
    session_id, key = as_text(first.get("sessionId")), as_text(first.get("sessionKey"))
    return {session_id: key} if session_id and key else {}


def _is_unicode(name: str) -> bool:
    return name.encode(errors="replace").decode() == name
