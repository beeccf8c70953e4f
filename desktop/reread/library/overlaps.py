"""Finds the copies that share records, from their stored outlines, so that no file is read again."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence

from reread.library.columns import load_chunks
from reread.library.copy_writer import TOTAL_USAGE
from reread.library.database import Database
from reread.library.packing import pack, unpack
from reread.library.pages import Pages
from reread.model.conversation import Copy
from reread.model.lineage import Overlap, Overlaps
from reread.model.outline import KIND_BITS, Mark, find_hash, is_failure, mask_of
from reread.model.tree import hash_name
from reread.model.usage import Usage
from reread.sources.registry import source_named

_CHANGED = """SELECT number, probes FROM copies LEFT JOIN compared ON copy = number
    WHERE compared.revision IS NOT copies.revision"""
_OWN_USAGE = f"{TOTAL_USAGE} AND call NOT IN (SELECT call FROM usage WHERE copy = ?)"
_ANSWERS = mask_of(lambda mark: mark & KIND_BITS in (Mark.REPLY, Mark.THINKING, Mark.CALL, Mark.EDIT))
_MESSAGES = mask_of(lambda mark: bool(_ANSWERS[mark]) or mark & KIND_BITS == Mark.PROMPT)

Pair = tuple[Copy, Copy]


def stored_overlaps(database: Database) -> Overlaps:
    overlaps: dict[int, dict[int, Overlap]] = defaultdict(dict)
    with database.reading() as connection:
        for copy, other, packed in connection.execute("SELECT * FROM overlaps"):
            fields = unpack(packed)
            fields["own_usage"] = Usage(**fields["own_usage"])
            overlaps[copy][other] = Overlap(**fields)
    return dict(overlaps)


def has_uncompared(database: Database) -> bool:
    with database.reading() as connection:
        return connection.execute(_CHANGED).fetchone() is not None


def compare(database: Database, copies: Sequence[Copy]) -> None:
    """Looks again at the pairs in which one has changed. `copies` must be from the same transaction."""
    with database.writing() as connection:
        changed: dict[int, str | None] = dict(connection.execute(_CHANGED).fetchall())
        # An export states all its links, and an earlier generation is nobody's parent.
        by_number = {
            copy.number: copy
            for copy in copies
            if copy.reader == copy.source and not copy.metadata.generation
        }
        known = [
            (by_number[one], by_number[other])
            for one, other in connection.execute("SELECT copy, other FROM overlaps")
            if one in by_number and other in by_number
        ]
        originals = list(by_number.values())
        pairs = {
            (min(one.number, other.number), max(one.number, other.number))
            for one, other in (*known, *_stated(originals), *_probed(connection, originals, changed))
            if (one.number in changed or other.number in changed)
            and (one.scope, one.source) == (other.scope, other.source)
            and one.native_id != other.native_id
        }
        for numbers in pairs:
            sides = [(by_number[number], Pages(database, number)) for number in numbers]
            for mine, theirs in (sides, sides[::-1]):
                row = mine[0].number, theirs[0].number, pack(_overlap(connection, *mine, *theirs))
                connection.execute("REPLACE INTO overlaps VALUES (?, ?, ?)", row)
        connection.executemany(
            "REPLACE INTO compared SELECT number, revision, ? FROM copies WHERE number = ?",
            [(str(_probes(by_number[number])) if number in by_number else "", number) for number in changed],
        )


def _stated(copies: list[Copy]) -> Iterator[Pair]:
    wanted: dict[str | None, list[Copy]] = defaultdict(list)
    for copy in copies:
        for parent_link in copy.metadata.parent_links:
            if parent_link.relation != "subagent" or parent_link.copied_through:
                wanted[parent_link.parent].append(copy)
    return ((child, copy) for copy in copies for name in copy.names for child in wanted.get(name, ()))


def _probes(copy: Copy) -> list[int]:
    """The records that tie it to whichever other copy holds them."""
    source, first_parent = source_named(copy.source), copy.metadata.first_parent
    if source is None or not source.has_unique_records:
        return []
    return [probe for probe in (copy.first_answer, first_parent and hash_name(first_parent)) if probe]


def _probed(
    connection: sqlite3.Connection, copies: list[Copy], changed: dict[int, str | None]
) -> Iterator[Pair]:
    owners: dict[int, list[Copy]] = defaultdict(list)
    fresh: set[int] = set()
    probing = [(copy, probes) for copy in copies if (probes := _probes(copy))]
    for copy, probes in probing:
        for probe in probes:
            owners[probe].append(copy)
        if copy.number in changed and changed[copy.number] != str(probes):
            fresh.update(probes)
    every = set(owners)
    for copy, _ in probing:
        if wanted := every if copy.number in changed else fresh:
            nodes = memoryview(_column(connection, copy, "nodes")).cast("Q")
            yield from ((owner, copy) for probe in wanted.intersection(nodes) for owner in owners[probe])


def _column(connection: sqlite3.Connection, copy: Copy, name: str) -> bytes:
    return b"".join(load_chunks(connection, copy.number, [name])[name])


def _overlap(connection: sqlite3.Connection, copy: Copy, pages: Pages, other: Copy, theirs: Pages) -> Overlap:
    marks, their_keys = pages.outline.marks, set(memoryview(theirs.outline.packed_keys).cast("Q"))
    is_shared = bytes(key in their_keys for key in memoryview(pages.outline.packed_keys).cast("Q"))
    is_own = bytes(_MESSAGES[mark] > shared for mark, shared in zip(marks, is_shared, strict=True))
    has_answer = any(_ANSWERS[mark] and shared for mark, shared in zip(marks, is_shared, strict=True))
    first_own = is_own.find(1)
    last_copied = is_shared.rfind(1, 0, len(marks) if first_own < 0 else first_own)
    return Overlap(
        shared=is_shared.count(1) if has_answer else 0,
        copied_through=pages.entry(last_copied).key if has_answer and last_copied >= 0 else None,
        first_own_at=None if first_own < 0 else pages.entry(first_own).at or 0,
        goes_on=is_own.rfind(1) > is_shared.rfind(1),
        own_usage=Usage(*connection.execute(_OWN_USAGE, (copy.number, other.number)).fetchone()),
        copied_failures=sum(
            is_failure(mark) and shared for mark, shared in zip(marks, is_shared, strict=True)
        ),
        hangs_from=_entry_of_record(connection, copy.metadata.first_parent, other, theirs),
    )


def _entry_of_record(
    connection: sqlite3.Connection, record: str | None, copy: Copy, pages: Pages
) -> str | None:
    """The last entry at or before the record; None if the copy does not hold it."""
    if record is None or (row := find_hash(_column(connection, copy, "nodes"), hash_name(record))) is None:
        return None
    starts = memoryview(_column(connection, copy, "starts")).cast("I")
    stop = starts[row + 1] if row + 1 < len(starts) else len(pages.outline)
    return pages.entry(stop - 1).key if stop else ""
