"""What a reader needs to leave a growing file, and to come back to it."""

from collections.abc import Callable, Iterator

import orjson

from reread.files.lines import CHECKPOINT_BYTES, Position, Record, read_records
from reread.files.nodes import Node
from reread.model.entries import Json


def as_json(value: object) -> Json:
    """A dataclass as plain values, many times faster than `dataclasses.asdict`."""
    return orjson.loads(orjson.dumps(value))


def records_from(
    file: Node, position: Position, is_whole: Callable[[dict[str, Json]], bool]
) -> Iterator[Record | None]:
    """None says that a checkpoint is due, for which `position` is then ready."""
    due = position.offset + CHECKPOINT_BYTES
    with file.open() as stream:
        stream.seek(position.offset)
        for record in read_records(
            stream, file.location, position, may_grow=file.can_grow, is_whole=is_whole
        ):
            yield record
            if file.can_grow and position.offset >= due:
                due = position.offset + CHECKPOINT_BYTES
                position.seal(file)
                yield None
    if file.can_grow:
        position.seal(file)
        yield None
