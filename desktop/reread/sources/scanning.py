"""Walks folders and zips, and asks each source for the units in them."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reread.model.conversation import Problem
from reread.model.entries import Json
from reread.model.events import UnknownType
from reread.sources.nodes import DiskNode, Node, open_zip, why_unread
from reread.sources.source import Head, Source, Unit

NOT_OURS = "it is not in a format that Reread reads"
# A file that Reread is still writing, or was when it was killed.
STAGED_SUFFIX = ".reread-part"
_SKIPPED_FOLDERS = frozenset({".git", ".venv", "node_modules", "__pycache__", "__MACOSX"})
_ZIP = "zip"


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
    # Files with content that no source has recognised or claimed.
    passed_over: list[Node] = field(default_factory=list)
    claimed: set[str] = field(default_factory=set)
    _visited: set[str] = field(default_factory=set)

    def units(self, path: str) -> Iterator[Unit]:
        root = DiskNode(path)
        try:
            if root.is_folder:
                yield from self.walk(root)
            elif self.kind_of(root) == _ZIP:
                yield from self.walk(open_zip(root))
            else:
                yield from self._named_file(root)
        except Exception as error:
            self.report(root, why_unread(error))

    def kind_of(self, file: Node) -> str | None:
        """The name of the source that recognises the file, or `zip`."""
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
        if head.data.startswith(b"PK\3\4"):
            return _ZIP if isinstance(file, DiskNode) else None
        return next((source.name for source in self.sources if source.recognises(head)), None)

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
        aside = Scan(self.sources, self.links, self.remembered, self.learned)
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
            waiting += reversed(listing.folders())
            self.passed_over += listing.unrecognised()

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
        return [node for node in self.children.values() if self._kind(node) == source.name]

    def claim(self, node: Node) -> None:
        self._scan.claimed.add(node.location)

    def remember(self, file: Node, name: str, compute: Callable[[], Json]) -> Json:
        return self._scan.remember(file, name, compute)

    def report(self, node: Node, reason: str) -> None:
        self._scan.report(node, reason)

    def count_unknown(self, source: Source, unknown: UnknownType) -> None:
        self._scan.unknown[source.name, unknown.name] += unknown.count

    def folders(self) -> list[Node]:
        """Those still to be walked, zips included."""
        folders = []
        for node in self.children.values():
            if node.is_folder and node.name not in _SKIPPED_FOLDERS:
                folders.append(node)
            elif self._kind(node) == _ZIP:
                try:
                    folders.append(open_zip(node))
                except Exception as error:
                    self.report(node, why_unread(error))
        return folders

    def unrecognised(self) -> list[Node]:
        files = (node for node in self.children.values() if self._kind(node) is None and node.is_file)
        return [file for file in files if file.stat.size]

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
