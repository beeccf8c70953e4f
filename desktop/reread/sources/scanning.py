"""Walks folders and archives, and asks each source for the units in them."""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path

from reread.files.archives import format_of, open_archive
from reread.files.head import Head
from reread.files.lines import records_in
from reread.files.nodes import IN_ARCHIVE, READ_ERRORS, DiskNode, Node, Unreadable, may_pass, why_unread
from reread.files.resaved import Spans, is_array, is_wrapped
from reread.files.staging import STAGED_SUFFIX
from reread.model import limits
from reread.model.conversation import Problem
from reread.model.entries import Json
from reread.model.events import UnknownType
from reread.model.identity import is_unique_id
from reread.model.json_values import as_json
from reread.sources.source import Source, Unit

NOT_OURS = "it is not in a format that Reread reads"
_SKIPPED_FOLDERS = frozenset({".git", ".venv", "node_modules", "__pycache__", "__MACOSX"})
_ARCHIVE = "archive"
_SYSTEM_FILES = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|.*-(?:wal|shm)")


@dataclass
class Scan:
    """One pass over any number of roots. A folder reached twice is read once."""

    sources: Sequence[Source]
    links: dict[str, str] = field(default_factory=dict)
    # What was learned of files before: [stamp, value] by name and location.
    remembered: dict[str, Json] = field(default_factory=dict)
    # The part of that which this pass used, with what it added.
    learned: dict[str, Json] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # Counts by source and type name.
    unknown: Counter[tuple[str, str]] = field(default_factory=Counter)
    # The locations of files that no source has recognised or claimed.
    passed_over: list[str] = field(default_factory=list)
    # False where only an agent writes, so that no file was packed or saved in another form. Zips are read anyway.
    unwraps: bool = True
    claimed: set[str] = field(default_factory=set)
    _visited: set[str] = field(default_factory=set)
    _unpacked_bytes: int = 0

    def units(self, path: str) -> Iterator[Unit]:
        root = DiskNode(path)
        try:
            if root.is_folder:
                yield from self.walk(root)
            elif self.kind_of(root) == _ARCHIVE:
                units = self.units_in_archive(root)
                if not units and self.passed_over[-1:] == [path] and not zipfile.is_zipfile(path):
                    self.report(root, NOT_OURS)
                yield from units
            else:
                yield from self._named_file(root)
        except Exception as error:
            self.report(root, why_unread(error))

    def kind_of(self, file: Node) -> str | None:
        """The name of the source that recognises the file, or `archive`."""
        kind: str | None = self.remember(file, "kind", lambda: self._sniff(file))
        return kind

    def remember(self, file: Node, name: str, compute: Callable[[], Json]) -> Json:
        key = f"{name}:{file.location}"
        known = self.learned.get(key) or self.remembered.get(key)
        if known is None or known[0] != file.stat.stamp:
            known = [file.stat.stamp, compute()]
        self.learned[key] = known
        return known[1]

    def report(self, node: Node, reason: str) -> None:
        problem = Problem(node.location.encode(errors="replace").decode(), reason)
        if problem not in self.problems:
            self.problems.append(problem)

    def _sniff(self, file: Node) -> str | None:
        head = Head(file)
        packing = format_of(head.data)
        # Codex and OpenClaw read their own zstd files.
        if packing == "zip" or (self.unwraps and (packing not in (None, "zstd") or is_wrapped(head))):
            return _ARCHIVE
        owner = next((source for source in self.sources if source.recognises(head)), None)
        if owner is None:
            return _ARCHIVE if self.unwraps and (packing or is_array(head)) else None
        may_be_joined = self.unwraps and owner.writes_lines and not owner.has_its_agents_name(file)
        return _ARCHIVE if may_be_joined and session_starts(file, self.sources) else owner.name

    def _named_file(self, file: Node) -> Iterator[Unit]:
        kind = self.kind_of(file)
        owner = next((source for source in self.sources if source.name == kind), None)
        if owner and not owner.spans_files:
            companions = list(owner.companions(file))
            yield from owner.units(_Listing(self, file.parent, [file, *companions]))
            for folder in (node for node in companions if node.is_folder):
                yield from self.walk(folder)
            return
        # The neighbours' troubles are not this file's.
        aside = Scan(self.sources, self.links, self.remembered, self.learned, unwraps=self.unwraps)
        listing = _Listing(aside, file.parent, file.parent.children())
        units = [
            unit
            for source in self.sources
            if source.spans_files
            for unit in source.units(listing)
            if file.location in unit.files or source.stands_for_folder(file)
        ]
        self.problems += [problem for problem in aside.problems if problem.location == file.location]
        if units:
            self.unknown |= aside.unknown
        if not units and not owner and file.stat.size:
            self.report(file, NOT_OURS)
        yield from units

    def walk(self, root: Node) -> Iterator[Unit]:
        waiting = [root]
        while waiting:
            folder = waiting.pop()
            if folder.location in self.claimed or not self._enter(folder):
                continue
            try:
                listing = _Listing(self, folder, folder.children())
            except Exception as error:
                self.report(folder, why_unread(error))
                continue
            for source in self.sources:
                try:
                    yield from source.units(listing)
                except Exception as error:
                    self.report(folder, why_unread(error))
            for archive in listing.files_of_kind(_ARCHIVE):
                try:
                    yield from self.units_in_archive(archive)
                except Exception as error:
                    self.report(archive, why_unread(error))
            waiting += reversed(listing.folders())
            self.passed_over += (file.location for file in listing.files_of_kind(None))

    def units_in_archive(self, file: Node) -> list[Unit]:
        """What a file on disk gave is remembered, since listing a compressed one means unpacking it."""
        if isinstance(file, DiskNode):
            self._unpacked_bytes = 0
        found = self.remember(file, "members", partial(self._scan_archive, file))
        self.problems += (Problem(*each) for each in found["problems"])
        self.unknown.update({(source, name): count for source, name, count in found["unknown"]})
        self.passed_over += found["passed_over"] if found["units"] or found["problems"] else [file.location]
        return [Unit(**each | {"files": tuple(each["files"])}) for each in found["units"]]

    def _scan_archive(self, file: Node) -> dict[str, Json]:
        inner = Scan(self.sources, self.links, unwraps=self.unwraps, _unpacked_bytes=self._unpacked_bytes)
        units: list[Unit] = []
        try:
            if file.location.count(IN_ARCHIVE) >= limits.ARCHIVE_LEVELS:
                raise Unreadable(limits.ARCHIVES_TOO_DEEP)
            # Many archives inside one are as much of a bomb as one that passes the limit.
            if limits.expands_too_far(file.packed_size, self._unpacked_bytes):
                raise Unreadable(limits.EXPANDS_TOO_FAR)
            root = open_archive(file, self._session_spans(file))
            inner._unpacked_bytes += root.archive.size
            if root.archive.problem:
                inner.report(file, root.archive.problem)
            units += inner.walk(root)
        except Exception as error:
            if may_pass(error):
                raise
            inner.report(file, why_unread(error))
        self._unpacked_bytes = inner._unpacked_bytes
        return {
            "units": as_json(units),
            "problems": [[each.location, each.reason] for each in inner.problems],
            "unknown": [[*names, count] for names, count in inner.unknown.items()],
            "passed_over": inner.passed_over,
        }

    def _session_spans(self, file: Node) -> Spans:
        head = Head(file)
        if format_of(head.data) or is_wrapped(head) or is_array(head):
            return ()
        return tuple(pairwise([0, *session_starts(file, self.sources), file.stat.size]))

    def _enter(self, folder: Node) -> bool:
        real = os.path.realpath(folder.location) if isinstance(folder, DiskNode) else folder.location
        if real != folder.location and Path(os.path.realpath(folder.parent.location)).is_relative_to(real):
            self.report(folder, "the link leads back to a folder that contains it")
            return False
        is_new = real not in self._visited
        self._visited.add(real)
        return is_new


class _Listing:
    def __init__(self, scan: Scan, folder: Node, children: list[Node]) -> None:
        self._scan = scan
        self.folder = folder
        self.links = scan.links
        self._children = [child for child in children if self._has_usable_name(child)]
        self._kinds: dict[str, str | None] = {}

    @property
    def children(self) -> dict[str, Node]:
        return {node.name: node for node in self._children if node.location not in self._scan.claimed}

    def files_of(self, source: Source) -> list[Node]:
        return self.files_of_kind(source.name)

    def files_of_kind(self, kind: str | None) -> list[Node]:
        files = [node for node in self.children.values() if self._kind(node) == kind]
        return (
            files
            if kind
            else [node for node in files if node.is_file and not _SYSTEM_FILES.fullmatch(node.name)]
        )

    def claim(self, node: Node) -> None:
        self._scan.claimed.add(node.location)

    def remember(self, file: Node, name: str, compute: Callable[[], Json]) -> Json:
        return self._scan.remember(file, name, compute)

    def remember_or_report(self, file: Node, name: str, compute: Callable[[], Json]) -> Json:
        try:
            return self.remember(file, name, compute)
        except READ_ERRORS as error:
            self.report(file, why_unread(error))
            return None

    def report(self, node: Node, reason: str) -> None:
        self._scan.report(node, reason)

    def count_unknown(self, source: Source, unknown: UnknownType) -> None:
        self._scan.unknown[source.name, unknown.name] += unknown.count

    def folders(self) -> list[Node]:
        """Those still to be walked."""
        return [
            node for node in self.children.values() if node.is_folder and node.name not in _SKIPPED_FOLDERS
        ]

    def _kind(self, node: Node) -> str | None:
        if node.name not in self._kinds:
            self._kinds[node.name] = None
            try:
                if not node.is_folder:
                    self._kinds[node.name] = self._scan.kind_of(node)
            except Exception as error:
                self.report(node, why_unread(error))
        return self._kinds[node.name]

    def _has_usable_name(self, node: Node) -> bool:
        try:
            node.name.encode()
        except UnicodeEncodeError:
            self.report(node, "its name is not valid Unicode; rename it")
            return False
        return not node.name.endswith(STAGED_SUFFIX)


def session_starts(file: Node, sources: Sequence[Source]) -> list[int]:
    """The offset of each session after the first, in a file that was joined from several."""
    starts: list[int] = []
    sessions: set[str] = set()
    # The records just before, which have no place in a tree, such as a title.
    loose: list[tuple[int, object]] = []
    has_just_opened = False
    for record in records_in(file, lambda value: "type" in value):
        session = next(filter(None, (source.session_opened_by(record.value) for source in sources)), "")
        session = session if is_unique_id(session) else ""
        # A fork's header may be followed by its parent's.
        if session and sessions and session not in sessions and not has_just_opened:
            starts.append(next((start for start, own in loose if own == session), record.raw.start))
        sessions.update(filter(None, [session]))
        has_just_opened = bool(session)
        if "uuid" in record.value:
            loose = []
        elif "sessionId" in record.value:
            loose.append((record.raw.start, record.value["sessionId"]))
    return starts
