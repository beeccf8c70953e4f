"""Stores a conversation's per-entry arrays in chunks, so that an append rewrites only the last chunk."""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable

from reread.library.packing import compress, expand

_CHUNK_BYTES = 1 << 15

Chunks = dict[str, list[bytes]]


def load_chunks(connection: sqlite3.Connection, copy: int, names: Iterable[str]) -> Chunks:
    chunks: Chunks = defaultdict(list)
    for name in names:
        query = "SELECT data FROM columns WHERE copy = ? AND name = ? ORDER BY chunk"
        chunks[name] = [expand(data) for (data,) in connection.execute(query, (copy, name))]
    return chunks


def save_columns(
    connection: sqlite3.Connection, copy: int, columns: "dict[str, array[int]]", stored: Chunks
) -> None:
    """Writes the chunks that differ from `stored`, which holds the library's chunks, and updates it to match."""
    for name, column in columns.items():
        data, before = column.tobytes(), stored.get(name, [])
        stored[name] = [data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES)]
        for number, chunk in enumerate(stored[name]):
            if number >= len(before) or before[number] != chunk:
                connection.execute(
                    "REPLACE INTO columns VALUES (?, ?, ?, ?)", (copy, name, number, compress(chunk))
                )
