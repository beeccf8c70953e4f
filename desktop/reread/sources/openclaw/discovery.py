"""Gathers what an OpenClaw agent's folder holds, from whichever part of it a scan has reached."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from reread.files.databases import SQLITE_MAGIC
from reread.files.head import Head
from reread.files.nodes import READ_ERRORS, Node, Unreadable, is_unicode
from reread.files.spools import ZSTD_MAGIC
from reread.model.entries import Json
from reread.model.errors import reason_of
from reread.model.json_values import as_text
from reread.sources.base.sqlite import SqliteSource
from reread.sources.openclaw import segments
from reread.sources.openclaw.chains import Agent
from reread.sources.openclaw.segments import IndexEntry, Segment, TranscriptName, is_backup, parse_name
from reread.sources.source import Listing


def describe(head: Head) -> dict[str, Json] | None:
    """Returns how a transcript is stored and what its first records say, or None if the file is no transcript."""
    if head.data.startswith(SQLITE_MAGIC):
        return None
    is_packed, opening = head.data.startswith(ZSTD_MAGIC), None
    if is_packed:
        with head.file.open() as stream, suppress(Unreadable):
            opening = segments.opening_of_stored(stream)
    else:
        opening = segments.opening_of(head.records())
    # Only OpenClaw gives an archive's name, so a damaged or empty one still takes its place.
    if opening is None and not parse_name(head.file.name).ending:
        return None
    return {"storage": "packed" if is_packed else "file", **(opening or {})}


def agents_at(source: SqliteSource, listing: Listing, recognised: list[Node]) -> Iterator[Agent]:
    """Yields the agent that the folder is part of, and one for each database that was taken out of its place."""
    folder = listing.folder
    home = folder.parent.parent if folder.name == segments.COLD_FOLDER else folder.parent
    database = home.child(segments.AGENT_FOLDER, segments.DATABASE)
    sessions = home.child(segments.SESSIONS_FOLDER)
    parts = (database.parent, sessions, sessions.child(segments.COLD_FOLDER))
    in_place = database.is_file and any(part.location == folder.location for part in parts)
    if in_place:
        yield _AgentScanner(source, listing, home).gather(database, sessions)
    if not in_place or folder.name == segments.AGENT_FOLDER:
        gatherer = _AgentScanner(source, listing, home if folder.name == segments.SESSIONS_FOLDER else folder)
        yield gatherer.gather(None, folder, {file.name for file in recognised})
    for file in recognised:
        is_stray = not in_place or not (file.location == database.location or is_backup(file.name))
        # What was recognised and is no transcript is a database.
        if is_stray and (gatherer := _AgentScanner(source, listing, file)).described(file) is None:
            yield gatherer.gather(file, None)


class _AgentScanner:
    def __init__(self, source: SqliteSource, listing: Listing, home: Node) -> None:
        self._source, self._listing = source, listing
        self._agent = Agent(home.location)

    def gather(self, database: Node | None, sessions: Node | None, ours: set[str] | None = None) -> Agent:
        """Reads a database and a folder. `ours` names the transcripts, for a folder that may also hold Pi's."""
        if database:
            self._add_database(database, (sessions or database.parent).child(segments.COLD_FOLDER))
        if sessions and sessions.is_folder:
            try:
                self._add_folder(sessions, ours)
            except READ_ERRORS as error:
                self._listing.report(sessions, reason_of(error))
        return self._agent

    def described(self, file: Node) -> Json:
        return self._learn(file, "opening", lambda file: describe(Head(file)))

    def _learn(self, file: Node, name: str, compute: Callable[[Node], Json]) -> Json:
        return self._listing.remember_or_report(file, f"openclaw-{name}", compute)

    def _add_database(self, database: Node, cold_folder: Node) -> None:
        catalogue = self._source.sessions_in(database, self._listing) or {}
        self._agent.entries += [IndexEntry(**fields) for fields in catalogue.get("entries", ())]
        for segment in (Segment(**fields) for fields in catalogue.get("segments", ())):
            if segment.storage == "packed":
                segment = self._in_cold_file(segment, database, cold_folder)
            self._agent.segments.append(segment)

    def _in_cold_file(self, segment: Segment, database: Node, cold_folder: Node) -> Segment:
        try:
            file = cold_folder.child(segment.row)
        except Unreadable:
            file = cold_folder
        if file.is_file:
            opening = (self.described(file) or {}) | {"storage": "packed", "header_id": segment.id}
            self._agent.other_files.setdefault(segment.id, []).append(database.location)
            return _file_segment(file, TranscriptName(segment.stem), opening | {"key": segment.key})
        segment.storage = "lost"
        return segment

    def _add_folder(self, folder: Node, ours: set[str] | None) -> None:
        # The listing's own nodes have their status already.
        known = self._listing.children if folder.location == self._listing.folder.location else {}
        nodes = [known.get(node.name, node) for node in folder.children() if is_unicode(node.name)]
        transcripts: list[tuple[Node, Segment]] = []
        backups: list[tuple[Node, Segment]] = []
        unrecognised = []
        for file in (node for node in nodes if node.is_file):
            if file.name == segments.INDEX:
                entries = self._learn(file, "index", segments.read_index) or ()
                self._agent.entries += [IndexEntry(**fields) for fields in entries]
            elif file.name.endswith(segments.TRAJECTORY_SUFFIX):
                self._agent.trajectories |= self._learn(file, "trace", _traced_key) or {}
            elif opening := self.described(file):
                if ours is not None and file.name in known and file.name not in ours:
                    continue
                segment = _file_segment(file, parse_name(file.name), opening)
                (backups if is_backup(file.name) else transcripts).append((file, segment))
            elif file.name.endswith(".jsonl"):
                unrecognised.append(file)
        # A backup that was taken out of its folder is all that its reader has.
        if not transcripts and folder.name != segments.SESSIONS_FOLDER:
            transcripts = backups
        # A live file just made by a reset is still empty, and is known by its name alone.
        stems = {segment.stem for _, segment in transcripts}
        stems.update(name for entry in self._agent.entries for name in (entry.stem, entry.session_id))
        for file in unrecognised:
            if (name := parse_name(file.name)).stem in stems:
                transcripts.append((file, _file_segment(file, name, {"storage": "file"})))
        self._add_files(transcripts)

    def _add_files(self, transcripts: list[tuple[Node, Segment]]) -> None:
        """Adds the transcripts, except where the database holds the same segment."""
        stored = self._agent.segments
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


def _file_segment(file: Node, name: TranscriptName, opening: dict[str, Json]) -> Segment:
    stat, fields = file.stat, opening | name._asdict()
    return Segment(**fields, location=file.location, stamp=stat.stamp, size=stat.size, modified=stat.modified)


def _traced_key(file: Node) -> dict[str, str]:
    first = next(Head(file).records(), {})
    session_id, key = as_text(first.get("sessionId")), as_text(first.get("sessionKey"))
    return {session_id: key} if session_id and key else {}
