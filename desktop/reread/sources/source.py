"""What every source implements, and what it is given while folders are scanned."""

import re
from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import ClassVar, Protocol

from reread.model.changes import ExactTexts, FileChange, texts_of_hunks
from reread.model.conversation import Copy
from reread.model.entries import Entry, Json, RawRef, ToolCall
from reread.model.events import Event, UnknownType
from reread.model.identity import is_unique_id
from reread.model.tree import BranchRule
from reread.model.usage import UsageCall
from reread.sources.compactor import Compactor
from reread.sources.lines import Position, read_records
from reread.sources.nodes import Node, node_at
from reread.sources.resuming import ImportFile, Resume

ORIGINAL, KEPT_COPY, EXPORT = range(3)
_HEAD_BYTES = 1 << 16
_HEAD_RECORDS = 200
_LONG_HEAD_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class Unit:
    """What is read in one go: often one file, holding any number of conversations."""

    source: str
    # Unique among this source's units, and the same from scan to scan.
    key: str
    # Locations, the main one first.
    files: tuple[str, ...]
    # The unit is read again when this changes.
    fingerprint: str
    modified: float
    size: int
    # Whatever else the reader needs from the scan.
    plan: Json = None


class Head:
    """The start of a file, by which sources recognise it."""

    def __init__(self, file: Node) -> None:
        self.file = file
        with file.open() as stream:
            self.data = stream.read(_HEAD_BYTES).removeprefix(BOM_UTF8)

    @cached_property
    def is_json(self) -> bool:
        return self.data.lstrip(b"\0 \t\r\n")[:1] in (b"{", b"[") or ".jsonl" in self.file.name.lower()

    def records(self) -> Iterator[dict[str, Json]]:
        """The first JSON Lines records, parsed only as far as they are asked for."""
        if not self.is_json:
            return
        count = 0
        for value in self._records_of(self.data):
            count += 1
            yield value
        if (
            count < _HEAD_RECORDS
            and self.file.stat.size > _HEAD_BYTES
            and self.data.count(b"\n") <= _HEAD_RECORDS
        ):
            with self.file.open() as stream:
                yield from list(self._records_of(stream.read(_LONG_HEAD_BYTES)))[count:]

    def _records_of(self, data: bytes) -> Iterator[dict[str, Json]]:
        stream = BufferedReader(BytesIO(data))
        records = read_records(stream, "", Position(), may_grow=True, is_whole=lambda value: "type" in value)
        for _, record in zip(range(_HEAD_RECORDS), records, strict=False):
            if not record.damage:
                yield record.value


class Listing(Protocol):
    """One folder, during a scan."""

    @property
    def folder(self) -> Node: ...

    @property
    def children(self) -> dict[str, Node]:
        """By name, without those already claimed."""

    @property
    def links(self) -> dict[str, str]:
        """Evidence that decays on disk. What a source puts here is there again in every later scan."""

    def files_of(self, source: "Source") -> list[Node]:
        """The unclaimed files that the source recognises."""

    def claim(self, node: Node) -> None:
        """Keeps a file or a whole folder, here or below, from the rest of the scan."""

    def remember(self, file: Node, name: str, compute: Callable[[], Json]) -> Json:
        """`compute()`, which is called again only when the file has changed."""

    def report(self, node: Node, reason: str) -> None:
        """Adds a row to Problems."""

    def count_unknown(self, source: "Source", unknown: UnknownType) -> None:
        """Counts what belongs to no one unit, such as the rows of a table that the source does not know."""


class Source(ABC):
    name: ClassVar[str]
    label: ClassVar[str]
    colour: ClassVar[str] = "#8a8f98"
    rank: ClassVar[int] = ORIGINAL
    # True if `units` looks at a file's neighbours, which it is then shown even when one file was named.
    spans_files: ClassVar[bool] = False
    # True if its calls change a remote site rather than files.
    acts_remotely: ClassVar[bool] = False
    # True if its `Link` ids are unique the world over, so that two files that share one are related.
    has_unique_records: ClassVar[bool] = False
    # True if it has an `import_file`.
    can_import: ClassVar[bool] = False
    # The source that an earlier release gave some of its files to, and that their kept copies still name.
    former_name: ClassVar[str | None] = None
    # True if it writes JSON Lines, so that files can be joined, or cut inside a line.
    writes_lines: ClassVar[bool] = False
    # Matches the end of the path of every file in its usual folders that should hold a conversation.
    history_files: ClassVar[str] = ""
    # The environment variables that move its usual folders.
    folder_variables: ClassVar[tuple[str, ...]] = ()

    @property
    def branch_rule(self) -> BranchRule | None:
        return None

    @property
    def compactor(self) -> Compactor | None:
        """For a source whose transcripts keep obsolete rows."""
        return None

    def usual_folders(self) -> Iterable[Path]:
        """Where the agent keeps its history. They need not exist."""
        return ()

    @abstractmethod
    def recognises(self, head: Head) -> bool: ...

    def units(self, listing: Listing) -> Iterable[Unit]:
        for file in listing.files_of(self):
            stat = file.stat
            yield Unit(self.name, file.location, (file.location,), stat.stamp, stat.modified, stat.size)

    def companions(self, file: Node) -> Iterable[Node]:
        """Files and folders that are read along with a file that was named on its own."""
        return ()

    def belongings(self, files: Sequence[Node]) -> Iterable[Node]:
        """What a kept copy needs besides a unit's files, such as images. Never settings or credentials."""
        return ()

    def has_its_agents_name(self, file: Node) -> bool:
        """Whether the file is named as the agent names its own, rather than as someone saved it."""
        path = file.location.replace("\\", "/")
        return is_unique_id(file.name) or bool(
            self.history_files and re.search(f"{self.history_files}$", path)
        )

    def renamed_ids(self, unit: Unit) -> dict[str, str]:
        """The present id for each that an earlier release took from a file's name."""
        return {}

    def session_opened_by(self, record: dict[str, Json]) -> str:
        """The id of the session that a JSON Lines record opens, if it does. Files are joined at such records."""
        return ""

    def stands_for_folder(self, file: Node) -> bool:
        """Whether naming this file, such as an index, means all the conversations beside it."""
        return False

    def resume(self, copy: Copy) -> Resume | None:
        """The command that carries the session on, if the agent has one."""
        return None

    def import_file(
        self, copy: Copy, entries: Sequence[Entry], calls: Sequence[UsageCall]
    ) -> ImportFile | None:
        """Restores a session that was kept from a database, if the agent has a command that imports one."""
        return None

    def web_address(self, copy: Copy) -> str | None:
        """Where a chat that lives on a site is carried on."""
        return None

    def objection_to_writing_in(self, folder: Path) -> str | None:
        """Why a file of ours in that folder would harm the agent, if it would."""
        return None

    @abstractmethod
    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        """Streams from the last `Checkpoint` state, or from the start for None.

        Yields `Restart` first if the checkpoint no longer holds. Raises one of `READ_ERRORS` to give up.
        A large reader is imported here, since the window loads every source and reads none.
        """

    def raw_record(self, ref: RawRef) -> bytes:
        """The bytes now at that place. The caller compares them with the digest."""
        with node_at(ref.location).open() as stream:
            stream.seek(ref.start)
            return stream.read(ref.length)

    def exact_texts(self, call: ToolCall, change: FileChange, records: Sequence[Json]) -> ExactTexts:
        """What undoing the change needs. `records` are the call's raw records."""
        return texts_of_hunks(change)
