"""Defines the base class for formats that append one JSON record to a line."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace

from reread.files.head import Head
from reread.files.lines import CHECKPOINT_BYTES, Position, Record, read_records
from reread.files.locations import node_at
from reread.files.nodes import READ_ERRORS, Node
from reread.files.spools import open_unpacked
from reread.model.conversation import Metadata
from reread.model.entries import Json
from reread.model.events import Checkpoint, Event, Restart, Select
from reread.model.json_values import as_json, restored
from reread.sources.common.records import content_key
from reread.sources.source import Source, Unit

# Reading a run of lines and then storing it suits the processor's caches better than doing both for each line.
_RUN_BYTES = 1 << 19


@dataclass
class LineReader(ABC):
    """Turns the records of one file into events.

    Keep whatever must be remembered from record to record in dataclass fields. They are saved at each
    checkpoint and restored when the file has grown, except those with `init=False`.
    """

    session_id: str
    # Counts equal records, for `content_key`.
    occurrences: dict[str, int] = field(default_factory=dict)
    file: Node = field(init=False)
    plan: Json = field(init=False)

    @abstractmethod
    def events(self, record: Record) -> Iterable[Event]:
        """Turns one sound record into events."""

    @abstractmethod
    def summary(self) -> Iterable[Event]:
        """Gives the `Metadata` as it is known so far. It is asked for before each checkpoint, and at the end."""

    def begin(self) -> Iterable[Event]:
        """Gives what comes before the file's first record."""
        return [Select(self.session_id)]

    def finish(self) -> Iterable[Event]:
        """Gives what was held back until the last record."""
        return ()

    def damaged(self, record: Record) -> Iterable[Event]:
        """Gives the notice for a line that is not a record."""
        return [record.notice(content_key(record.data, self.occurrences))]

    @property
    def can_pause(self) -> bool:
        """Tells whether reading could resume from the fields as they are now."""
        return True


def with_sizes(metadata: Metadata, file: Node, obsolete_bytes: int) -> Metadata:
    """Adds how much of the file a compaction is expected to leave, if that is not all."""
    if not obsolete_bytes:
        return metadata
    return replace(metadata, total_bytes=file.stat.size, live_bytes=max(file.stat.size - obsolete_bytes, 0))


class StartOver(Exception):
    """Raised by a reader that finds its earlier events to be wrong. The new reader reads the file from its start."""

    def __init__(self, reader: LineReader) -> None:
        self.reader = reader


class JsonlSource(Source):
    """Reads a plain or zstd file line by line, and resumes where it stopped when the file has only grown."""

    writes_lines = True

    @abstractmethod
    def is_record(self, value: dict[str, Json]) -> bool:
        """Tells a record of this format from another format's, and from an object nested in a broken line."""

    @abstractmethod
    def new_reader(self, file: Node, plan: Json) -> LineReader:
        """Makes the reader for the start of a file. Import a large one here, since the window reads no file."""

    def recognises(self, head: Head) -> bool:
        return any(map(self.is_record, head.records()))

    def basis_of(self, plan: Json) -> Json:
        """Returns the part of a unit's plan that entries depend on. The file is read anew when it changes."""
        return plan

    def read(self, unit: Unit, checkpoint: Json) -> Iterator[Event]:
        return self.read_lines(node_at(unit.files[0]), unit.plan, checkpoint)

    def read_lines(self, file: Node, plan: Json, checkpoint: Json = None) -> Iterator[Event]:
        reader, position = self.new_reader(file, plan), Position()
        if checkpoint and checkpoint["basis"] == self.basis_of(plan):
            saved = Position(**checkpoint["position"])
            # Until something has been read, the header may have been incomplete.
            if saved.offset and saved.holds_for(file):
                reader, position = restored(type(reader), checkpoint["reader"]), saved
        try:
            yield from self._read_from(position, reader, file, plan)
        except StartOver as again:
            yield from self._read_from(Position(), again.reader, file, plan)

    def _read_from(self, position: Position, reader: LineReader, file: Node, plan: Json) -> Iterator[Event]:
        def pause() -> Iterator[Event]:
            yield from reader.summary()
            if may_grow and reader.can_pause:
                position.seal(file)
                state = {each.name: getattr(reader, each.name) for each in fields(reader) if each.init}
                basis = self.basis_of(plan)
                yield Checkpoint(as_json({"basis": basis, "position": position, "reader": state}))

        reader.file, reader.plan = file, plan
        if position.offset:
            yield Select(reader.session_id)
        else:
            yield Restart()
            yield from reader.begin()
        run: list[Event] = []
        run_start = paused_at = position.offset
        try:
            with open_unpacked(file) as stream:
                if may_grow := file.can_grow and stream.seekable():
                    stream.seek(position.offset)
                records = read_records(stream, file.location, position, self.is_record, may_grow=may_grow)
                for record in records:
                    run += reader.damaged(record) if record.damage else reader.events(record)
                    if position.offset - paused_at >= CHECKPOINT_BYTES:
                        run += pause()
                        paused_at = position.offset
                    elif position.offset - run_start < _RUN_BYTES:
                        continue
                    yield from run
                    run, run_start = [], position.offset
        except Exception as error:
            # What lies before the failure is kept, and so is its metadata.
            yield from run
            yield from reader.summary() if isinstance(error, READ_ERRORS) else ()
            raise
        yield from run
        yield from reader.finish()
        yield from pause()
