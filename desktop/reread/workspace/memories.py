"""Stores the user's memories."""

from typing import NamedTuple

import orjson

from reread.model.memory import Memory
from reread.workspace.store import Store


class MemoryRow(NamedTuple):
    # JSON; None once it is deleted.
    memory: str | None = None
    # A digest of it as it was last imported.
    imported: str | None = None


def memory_json(memory: Memory) -> str:
    return orjson.dumps(memory, option=orjson.OPT_SORT_KEYS).decode()


class MemoryTable:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Memory]:
        rows = self._store.query("SELECT memory FROM memories WHERE memory IS NOT NULL")
        return sorted(
            (Memory(**orjson.loads(row)) for (row,) in rows), key=lambda each: (-each.timestamp, each.id)
        )

    def stored(self, name: str) -> MemoryRow:
        rows = self._store.query("SELECT memory, imported FROM memories WHERE id = ?", name)
        return MemoryRow(*rows[0]) if rows else MemoryRow()

    def put(self, name: str, row: MemoryRow) -> None:
        if row == MemoryRow():
            self._store.query("DELETE FROM memories WHERE id = ?", name)
        else:
            self._store.query("REPLACE INTO memories VALUES (?, ?, ?)", name, *row)
