"""Defines what every source implements, and what it is given while folders are scanned."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.head import Head
from reread.files.locations import node_at
from reread.files.nodes import Node
from reread.files.spools import read_span
from reread.model.changes import ExactTexts, FileChange, texts_of_hunks
from reread.model.conversation import Copy
from reread.model.entries import Entry, Json, RawRef, ToolCall
from reread.model.events import Event, UnknownType
from reread.model.identity import is_unique_id
from reread.model.tree import BranchRule
from reread.model.usage import UsageCall
from reread.sources.compactor import Compactor

ORIGINAL, KEPT_COPY, EXPORT = range(3)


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


@dataclass(frozen=True, slots=True)
class Resume:
    program: str
    # What comes before the session's name.
    options: tuple[str, ...]
    session: str
    # The option that takes the next prompt. Empty if it is the last argument; None if there is no way.
    prompt_option: str | None = ""

    def arguments(self, prompt: str = "") -> list[str]:
        command = [self.program, *self.options, self.session]
        if not prompt or self.prompt_option is None:
            return command
        if not prompt.startswith("-"):
            return [*command, *filter(None, [self.prompt_option]), prompt]
        return (
            [*command, f"{self.prompt_option}={prompt}"] if self.prompt_option else [*command, "--", prompt]
        )


@dataclass(frozen=True, slots=True)
class ImportFile:
    """A session as JSON that its agent can import."""

    data: bytes
    # What comes before the file's path.
    command: tuple[str, ...]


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

    def remember_or_report(self, file: Node, name: str, compute: Callable[[], Json]) -> Json:
        """Works like `remember`, but turns a failure to read the file into a Problem, and then returns None."""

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
    # Works out from its `Link` events which entries are on a branch left behind.
    branch_rule: BranchRule | None = None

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
        """Lists what there is to read in one folder: by default, each file that the source recognises."""
        return map(self.unit_of, listing.files_of(self))

    def unit_of(self, file: Node, plan: Json = None, others: Iterable[str] = ()) -> Unit:
        """Makes the unit for one file, which is read again when the file or the plan changes."""
        stat, files = file.stat, (file.location, *others)
        fingerprint = f"{stat.stamp}:{xxh3_64_hexdigest(orjson.dumps(plan))}" if plan else stat.stamp
        return Unit(self.name, file.location, files, fingerprint, stat.modified, stat.size, plan)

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
            return read_span(stream, ref.start, ref.length)

    def exact_texts(self, call: ToolCall, change: FileChange, records: Sequence[Json]) -> ExactTexts:
        """What undoing the change needs. `records` are the call's raw records."""
        return texts_of_hunks(change)
