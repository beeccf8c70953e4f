"""Reads a chain's segments as one conversation, with a divider at each reset."""

from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.lines import CHECKPOINT_BYTES, Record
from reread.files.nodes import READ_ERRORS
from reread.model.conversation import Metadata, ParentLink
from reread.model.entries import SESSION_RESET, Divider, Entry, Json, Notice
from reread.model.errors import reason_of
from reread.model.events import Checkpoint, Event, Link, Restart, Select
from reread.model.json_values import as_json, as_text, restored
from reread.model.tree import NodeRole, hash_name
from reread.sources.base.sqlite import notices_of
from reread.sources.common.records import content_key
from reread.sources.openclaw.chains import Chain
from reread.sources.openclaw.cursors import Cursor, cursor_for
from reread.sources.openclaw.dialect import OpenClawEntries
from reread.sources.openclaw.segments import Segment
from reread.sources.pi_format.records import MESSAGE_ROLES, Item, damage_of, key_of

_ENTRY_ROLES = {"reset": NodeRole.RESET, "compaction": NodeRole.COMPACTION, "leaf": NodeRole.LEAF}

_EVIDENCE = {
    "subagent": "OpenClaw's index names the session that spawned it.",
    "fork": "Its header or OpenClaw's index names the session that it was forked from.",
}
_TIME_MASK = 0xFFFF
# A prime, so that times a round number apart still differ.
_TIME_MODULUS = 65521


def read_chain(chain: Chain, checkpoint: Json) -> Iterator[Event]:
    is_same_chain = checkpoint is not None and checkpoint["chain"] == _signature(chain)
    cursor = cursor_for(chain.segments[-1], checkpoint["cursor"]) if is_same_chain else None
    if cursor and cursor.holds():
        yield Select(chain.native_id)
        yield from _Reader(chain, checkpoint).read_live(cursor)
        return
    if checkpoint is not None:
        yield Restart()
    yield Select(chain.native_id)
    yield from _Reader(chain).read_all()


def _signature(chain: Chain) -> str:
    """Covers all that was decided before the live segment's records were read."""
    *earlier, live = chain.segments
    opening = replace(live, stamp="", size=0, modified=0, last_seq=0)
    return xxh3_64_hexdigest(orjson.dumps([chain.native_id, earlier, opening]))


@dataclass(slots=True)
class _Progress:
    """Checkpoint state."""

    # Link ids start with this, since segments repeat ids and each has its own tree.
    segment: int = 0
    occurrences: dict[str, int] = field(default_factory=dict)
    # What stood for the reset that is the latest entry. A join and a reset entry side by side share a divider.
    ends_in_reset: Literal["join", "entry"] | None = None


class _Reader:
    def __init__(self, chain: Chain, saved: Json = None) -> None:
        self._chain = chain
        self._progress = restored(_Progress, saved["progress"] if saved else {})
        self._entries = restored(OpenClawEntries, saved["entries"] if saved else {})
        self._earlier = EarlierRecords(saved["earlier"] if saved else "")
        self._can_resume = True

    def read_all(self) -> Iterator[Event]:
        segments = without_superseded(self._chain.segments)
        live = segments[-1]
        # The live segment could yet grow into a whole copy of an earlier one.
        self._can_resume = not any(may_supersede(live, segment) for segment in segments[:-1])
        identities: dict[str, int] = {}
        for segment, following in zip(segments, [*segments[1:], None], strict=True):
            self._entries.end_turn()
            yield self._start_segment()
            cursor = cursor_for(segment)
            if following is None:
                self._earlier.seal()
            yield from self._segment(segment, cursor, is_last=following is None)
            if segment.unknown_tables:
                # Later records would come before these notices.
                self._can_resume = False
                yield from notices_of(segment.location, list(segment.unknown_tables), segment.id)
            self._earlier.finish_segment()
            identities[segment.identity] = count = identities.get(segment.identity, 0) + 1
            if _is_reset_between(segment, following) and self._progress.ends_in_reset != "entry":
                yield self._start_segment()
                key = f"reset:{segment.identity}" + (f"-{count}" if count > 1 else "")
                at = segment.ended_at or (following.started_at if following else None)
                yield Divider(key=key, at=at, divider=SESSION_RESET)
                self._progress.ends_in_reset = "join"
            elif self._progress.ends_in_reset:
                self._progress.ends_in_reset = "join"
        yield from self._checkpoint(cursor)

    def read_live(self, cursor: Cursor) -> Iterator[Event]:
        yield from self._segment(self._chain.segments[-1], cursor, is_last=True)
        yield from self._checkpoint(cursor)

    def _start_segment(self) -> Link:
        self._progress.segment += 1
        return Link(str(self._progress.segment), None, NodeRole.SEGMENT)

    def _segment(self, segment: Segment, cursor: Cursor, *, is_last: bool) -> Iterator[Event]:
        checkpointed = before = cursor.progress
        try:
            for record in cursor.records():
                yield from self._record(record, cursor.where(record), is_last=is_last)
                if cursor.progress > before and cursor.progress - checkpointed >= CHECKPOINT_BYTES:
                    checkpointed = cursor.progress
                    yield from self._checkpoint(cursor if is_last else None)
                before = cursor.progress
        except READ_ERRORS as error:
            if len(self._chain.segments) == 1:
                yield from self._checkpoint(None)
                raise
            self._can_resume, self._progress.ends_in_reset = False, None
            text = f"Part of the history, in {cursor.name}, could not be read: {reason_of(error)}."
            yield Notice(key=f"unreadable:{segment.identity}", tone="unreadable", text=text)

    def _record(self, record: Record, where: str, *, is_last: bool) -> Iterator[Event]:
        value, damage = record.value, damage_of(record)
        if value.get("type") == "session" and not damage:
            return
        record_id = as_text(value.get("id"))
        item = Item(record, key_of(record, self._progress.occurrences, is_damaged=bool(damage)), where)
        if record_id:
            yield self._link(record_id, item)
            # A lone segment, the usual case, has nothing to repeat.
            if len(self._chain.segments) > 1:
                item, is_copy = self._among_earlier(item, is_last=is_last)
                if is_copy:
                    return
        if value.get("type") == "reset" and not damage:
            yield from self._reset(item)
            return
        for event in [item.unreadable(damage)] if damage else self._entries.events(item):
            if isinstance(event, Entry):
                self._progress.ends_in_reset = None
            yield event

    def _among_earlier(self, item: Item, *, is_last: bool) -> tuple[Item, bool]:
        """Says whether the record is a copy. One that merely shares an id gets a key of its own."""
        at, record_id = item.at, item.key
        is_copy = self._earlier.is_copy(record_id, at)
        if is_copy is False:
            key = f"{record_id}@{at}" if at else content_key(record_id.encode(), self._progress.occurrences)
            item = replace(item, key=key)
            is_copy = self._earlier.is_copy(key, at)
        if not is_last:
            self._earlier.note(item.key, at)
        return item, bool(is_copy)

    def _link(self, record_id: str, item: Item) -> Link:
        value, segment = item.record.value, self._progress.segment
        role = _ENTRY_ROLES.get(as_text(value.get("type")))
        if role is None and value.get("appendMode") == "side":
            role = NodeRole.SIDE
        role = role or MESSAGE_ROLES.get(as_text(item.message.get("role")), NodeRole.OTHER)
        named = value.get("targetId" if role == NodeRole.LEAF else "parentId", "")
        # Null names the segment's start. With no parent at all, a record hangs from the tip.
        parent = f"{segment}:{named}" if as_text(named) else None
        if named is None and role != NodeRole.RESET:
            parent = str(segment)
        return Link(f"{segment}:{record_id}", parent, role)

    def _reset(self, item: Item) -> Iterator[Divider]:
        self._entries.end_turn()
        if self._progress.ends_in_reset != "join":
            place = replace(item, key=f"reset:{item.key}").place()
            reason = as_text(item.record.value.get("reason")) or None
            yield Divider(**place, divider=SESSION_RESET, reason=reason)
        self._progress.ends_in_reset = "entry"

    def _checkpoint(self, cursor: Cursor | None) -> Iterator[Event]:
        chain = self._chain
        yield Metadata(
            title=chain.title or self._entries.title,
            opening=self._entries.opening,
            project=next((segment.cwd for segment in reversed(chain.segments) if segment.cwd), None),
            aliases=tuple(chain.aliases),
            parent_links=(ParentLink(chain.relation, chain.parent, _EVIDENCE[chain.relation]),)
            if chain.parent
            else (),
            state=chain.state,
        )
        place = cursor.save() if cursor and self._can_resume else None
        yield Checkpoint(
            place
            and {
                "chain": _signature(chain),
                "cursor": place,
                "progress": as_json(self._progress),
                "entries": as_json(self._entries),
                "earlier": self._earlier.saved,
            }
        )


def _is_reset_between(segment: Segment, following: Segment | None) -> bool:
    if segment.ending == "reset":
        return True
    # A compaction's successor names the file that it continues.
    return following is not None and following.parent_stem not in (segment.stem, segment.id)


class EarlierRecords:
    """The ids and times in finished segments, at eight bytes a record so that a checkpoint can hold them.

    The same id with the same time is a copy. With another time it is a clash, which short ids make likely.
    """

    def __init__(self, saved: str = "") -> None:
        self._marks = {mark & ~_TIME_MASK: mark for mark in array("Q", b64decode(saved))}
        self._noted = array("Q")
        self.saved = saved

    def is_copy(self, record_id: str, at: int | None) -> bool | None:
        """False for a clash, and None for an id not met before."""
        if not self._marks:
            return None
        mark = _mark(record_id, at)
        known = self._marks.get(mark & ~_TIME_MASK)
        return None if known is None else known == mark and at is not None

    def note(self, record_id: str, at: int | None) -> None:
        self._noted.append(_mark(record_id, at))

    def finish_segment(self) -> None:
        for mark in self._noted:
            self._marks.setdefault(mark & ~_TIME_MASK, mark)
        self._noted = array("Q")

    def seal(self) -> None:
        self.saved = b64encode(array("Q", self._marks.values())).decode()


def _mark(record_id: str, at: int | None) -> int:
    return hash_name(record_id) & ~_TIME_MASK | (at or 0) % _TIME_MODULUS


def without_superseded(segments: list[Segment]) -> list[Segment]:
    """A rewind copies a whole window into a new one, which makes the old one redundant."""
    return [
        segment
        for index, segment in enumerate(segments)
        if not any(
            _holds_all(later, segment) for later in segments[index + 1 :] if may_supersede(later, segment)
        )
    ]


def may_supersede(later: Segment, earlier: Segment) -> bool:
    return (
        earlier.ending != "reset"
        and earlier.first_entry is not None
        and earlier.first_entry == later.first_entry
    )


def _holds_all(later: Segment, earlier: Segment) -> bool:
    try:
        return _records_of(earlier) <= _records_of(later)
    except READ_ERRORS:
        return False


def _records_of(segment: Segment) -> set[int]:
    """A record without an id, damage included, counts by its bytes."""
    return {
        hash_name(f"{record_id}@{record.value.get('timestamp')}")
        if (record_id := as_text(record.value.get("id")))
        else record.raw.digest
        for record in cursor_for(segment).records()
        if record.value.get("type") != "session"
    }
