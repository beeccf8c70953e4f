"""Reads the segments of one OpenClaw conversation in order, with a divider at each reset."""

from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import orjson
from xxhash import xxh3_64_hexdigest

from reread.files.lines import CHECKPOINT_BYTES, Record
from reread.files.nodes import READ_ERRORS
from reread.model.conversation import Metadata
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
from reread.sources.pi_format.entries import PiRecord

_ENTRY_ROLES = {"reset": NodeRole.RESET, "compaction": NodeRole.COMPACTION, "leaf": NodeRole.LEAF}

_TIME_MASK = 0xFFFF
# A prime, so that times a round number apart still differ.
_TIME_MODULUS = 65521


def _signature(chain: Chain) -> str:
    """Hashes all that was decided before the live segment's records were read."""
    *earlier, live = chain.segments
    opening = replace(live, stamp="", size=0, modified=0, last_seq=0)
    return xxh3_64_hexdigest(orjson.dumps([chain.native_id, earlier, opening]))


def read_chain(chain: Chain, checkpoint: Json) -> Iterator[Event]:
    """Reads on in the live segment if all else is as it was at the checkpoint, and otherwise reads everything."""
    is_same_chain = checkpoint is not None and checkpoint["chain"] == _signature(chain)
    cursor = cursor_for(chain.segments[-1], checkpoint["cursor"]) if is_same_chain else None
    if cursor and cursor.holds():
        yield Select(chain.native_id)
        yield from _Reader(chain, restored(_ChainState, checkpoint["state"])).read_live(cursor)
    else:
        yield from (Restart(), Select(chain.native_id))
        yield from _Reader(chain, _ChainState()).read_all()


@dataclass(slots=True)
class _ChainState:
    """Holds what a checkpoint saves of the reader."""

    entries: OpenClawEntries = field(default_factory=OpenClawEntries)
    # Link ids start with this, since segments repeat ids and each has its own tree.
    segment: int = 0
    occurrences: dict[str, int] = field(default_factory=dict)
    # What stood for the reset that is the latest entry. A join and a reset entry side by side share a divider.
    ends_in_reset: Literal["join", "entry"] | None = None
    # The marks of the records in finished segments, packed as base64. See `_mark`.
    earlier: str = ""


class _Reader:
    def __init__(self, chain: Chain, state: _ChainState) -> None:
        self._chain, self._state, self._can_resume = chain, state, True
        # The marks of the records in finished segments, by the part of each that stands for the id.
        self._earlier = {mark & ~_TIME_MASK: mark for mark in array("Q", b64decode(state.earlier))}
        self._unfinished = array("Q")

    def read_live(self, cursor: Cursor) -> Iterator[Event]:
        yield from self._segment(self._chain.segments[-1], cursor, is_last=True)
        yield from self._checkpoint(cursor)

    def read_all(self) -> Iterator[Event]:
        segments: list[Segment] = []
        for later in self._chain.segments:
            segments = [*(earlier for earlier in segments if not _supersedes(later, earlier)), later]
        live = segments[-1]
        # The live segment could yet grow into a whole copy of an earlier one.
        self._can_resume = not any(_may_supersede(live, segment) for segment in segments[:-1])
        identities: dict[str, int] = {}
        for segment, following in zip(segments, [*segments[1:], None], strict=True):
            self._state.entries.end_turn()
            yield self._start_segment()
            cursor = cursor_for(segment)
            if following is None:
                self._state.earlier = b64encode(array("Q", self._earlier.values())).decode()
            yield from self._segment(segment, cursor, is_last=following is None)
            if segment.unknown_tables:
                # Later records would come before these notices.
                self._can_resume = False
                yield from notices_of(segment.location, list(segment.unknown_tables), segment.id)
            for mark in self._unfinished:
                self._earlier.setdefault(mark & ~_TIME_MASK, mark)
            del self._unfinished[:]
            identities[segment.identity] = count = identities.get(segment.identity, 0) + 1
            if _is_reset_between(segment, following) and self._state.ends_in_reset != "entry":
                yield self._start_segment()
                key = f"reset:{segment.identity}" + (f"-{count}" if count > 1 else "")
                at = segment.ended_at or (following.started_at if following else None)
                yield Divider(key=key, at=at, divider=SESSION_RESET)
                self._state.ends_in_reset = "join"
            elif self._state.ends_in_reset:
                self._state.ends_in_reset = "join"
        yield from self._checkpoint(cursor)

    def _start_segment(self) -> Link:
        self._state.segment += 1
        return Link(str(self._state.segment), None, NodeRole.SEGMENT)

    def _segment(self, segment: Segment, cursor: Cursor, *, is_last: bool) -> Iterator[Event]:
        checkpointed = before = cursor.progress
        try:
            for record in cursor.records():
                yield from self._record(record, is_last=is_last)
                if cursor.progress > before and cursor.progress - checkpointed >= CHECKPOINT_BYTES:
                    checkpointed = cursor.progress
                    yield from self._checkpoint(cursor if is_last else None)
                before = cursor.progress
        except READ_ERRORS as error:
            if len(self._chain.segments) == 1:
                yield from self._checkpoint(None)
                raise
            self._can_resume, self._state.ends_in_reset = False, None
            text = f"Part of the history, in {cursor.name}, could not be read: {reason_of(error)}."
            yield Notice(key=f"unreadable:{segment.identity}", tone="unreadable", text=text)

    def _record(self, record: Record, *, is_last: bool) -> Iterator[Event]:
        if record.value.get("type") == "session":
            return
        item = PiRecord.of(record, self._state.occurrences)
        if record_id := as_text(item.value.get("id")):
            yield self._link(record_id, item)
            # A lone segment, the usual case, has nothing to repeat.
            if len(self._chain.segments) > 1 and self._is_copy(item, is_last=is_last):
                return
        if item.value.get("type") == "reset" and not record.damage:
            yield from self._reset(item)
            return
        for event in self._state.entries.events(item):
            if isinstance(event, Entry):
                self._state.ends_in_reset = None
            yield event

    def _is_copy(self, item: PiRecord, *, is_last: bool) -> bool:
        """Tells whether an earlier segment has a record with this id and time.

        Short ids make it likely that one has only the id, and then the record gets a key of its own.
        """
        at, mark = item.at, _mark(item)
        known = self._earlier.get(mark & ~_TIME_MASK)
        if known is not None and (known != mark or not at):
            item.key = f"{item.key}@{at}" if at else content_key(item.key.encode(), self._state.occurrences)
            known = self._earlier.get((mark := _mark(item)) & ~_TIME_MASK)
        if not is_last:
            self._unfinished.append(mark)
        return known == mark and at is not None

    def _link(self, record_id: str, item: PiRecord) -> Link:
        value, segment = item.value, self._state.segment
        role = NodeRole.SIDE if value.get("appendMode") == "side" else item.role_in_tree
        role = _ENTRY_ROLES.get(as_text(value.get("type")), role)
        named = value.get("targetId" if role == NodeRole.LEAF else "parentId", "")
        # Null names the segment's start. With no parent at all, a record hangs from the tip.
        parent = f"{segment}:{named}" if as_text(named) else None
        if named is None and role != NodeRole.RESET:
            parent = str(segment)
        return Link(f"{segment}:{record_id}", parent, role)

    def _reset(self, item: PiRecord) -> Iterator[Divider]:
        self._state.entries.end_turn()
        if self._state.ends_in_reset != "join":
            key, reason = f"reset:{item.key}", as_text(item.value.get("reason")) or None
            yield Divider(key=key, at=item.at, raw=item.raw, divider=SESSION_RESET, reason=reason)
        self._state.ends_in_reset = "entry"

    def _checkpoint(self, cursor: Cursor | None) -> Iterator[Event]:
        chain, entries = self._chain, self._state.entries
        yield Metadata(
            title=chain.title or entries.title,
            opening=entries.opening,
            project=next((segment.cwd for segment in reversed(chain.segments) if segment.cwd), None),
            aliases=tuple(chain.aliases),
            parent_links=(chain.link,) if chain.link else (),
            state=chain.state,
        )
        place = cursor.save() if cursor and self._can_resume else None
        yield Checkpoint(
            place and {"chain": _signature(chain), "cursor": place, "state": as_json(self._state)}
        )


def _is_reset_between(segment: Segment, following: Segment | None) -> bool:
    if segment.ending == "reset":
        return True
    # A compaction's successor names the file that it continues.
    return following is not None and following.parent_stem not in (segment.stem, segment.id)


def _mark(item: PiRecord) -> int:
    """Packs a record's id and time into eight bytes, so that a checkpoint can hold those of all earlier segments."""
    return hash_name(item.key) & ~_TIME_MASK | (item.at or 0) % _TIME_MODULUS


def _may_supersede(later: Segment, earlier: Segment) -> bool:
    starts_alike = earlier.first_entry is not None and earlier.first_entry == later.first_entry
    return starts_alike and earlier.ending != "reset"


def _supersedes(later: Segment, earlier: Segment) -> bool:
    """Tells whether the later segment has all the earlier one's records, as after a rewind, which copies them."""
    try:
        return _may_supersede(later, earlier) and _records_of(earlier) <= _records_of(later)
    except READ_ERRORS:
        return False


def _records_of(segment: Segment) -> set[int]:
    """Returns a hash for each record. One without an id, damage included, counts by its bytes."""
    return {
        hash_name(f"{record_id}@{record.value.get('timestamp')}")
        if (record_id := as_text(record.value.get("id")))
        else record.raw.digest
        for record in cursor_for(segment).records()
        if record.value.get("type") != "session"
    }
