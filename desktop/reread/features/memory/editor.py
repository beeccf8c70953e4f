"""Imports, adds, edits and deletes memories, each as an undoable action."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import orjson
from xxhash import xxh3_64_hexdigest

from reread.conversations.snapshot import Snapshot
from reread.features.activity import Activity, quoted
from reread.features.annotations import Annotations
from reread.features.memory.actions import ChangeMemories
from reread.features.memory.stores import read_store
from reread.model import times
from reread.model.conversation import Conversation
from reread.model.errors import RereadError
from reread.model.memory import CATEGORIES, Memory
from reread.model.projects import project_name
from reread.workspace.annotation_store import storable
from reread.workspace.memories import MemoryRow, memory_json

_LEVELS = ("l0_abstract", "l1_overview", "l2_content")


@dataclass(frozen=True, slots=True)
class Imported:
    added: int
    updated: int
    known: int
    problems: list[str]
    action: int | None

    @property
    def summary(self) -> str:
        return f"{self.added:,} added, {self.updated:,} updated, {self.known:,} already here."


class MemoryEditor:
    def __init__(self, activity: Activity, annotations: Annotations) -> None:
        self._activity, self._annotations = activity, annotations
        self._table = annotations.annotation_store.memories

    def import_from(self, path: Path) -> Imported:
        """Imports a store. It never undoes the user's edits and deletions, nor replaces a newer memory."""
        memories, problems = read_store(path)
        changes: dict[str, list[list[str | None]]] = {}
        added, latest = 0, {memory.id: memory for memory in memories}
        with self._activity.journal.transaction():
            for memory in latest.values():
                old, text = self._table.stored(memory.id), memory_json(memory)
                if old == MemoryRow() or (text != old.memory and _may_replace(old, memory)):
                    changes[memory.id] = [[*old], [text, _digest(text)]]
                    added += old == MemoryRow()
            noun = "memory" if len(changes) == 1 else "memories"
            label = f"Imported {len(changes):,} {noun} from {quoted(path.name)}"
            action = self._activity.perform(ChangeMemories(label=label, changes=changes)) if changes else None
        return Imported(added, len(changes) - added, len(latest) - len(changes), problems, action)

    def remember(
        self, snapshot: Snapshot, conversation: Conversation, key: str, text: str, category: str
    ) -> int:
        project = project_name(conversation.project)
        scope = f"project:{project}" if project else "global"
        metadata = {"source": "manual", "confidence": 1.0}
        with self._activity.journal.transaction():
            subject = self._annotations.subject(snapshot, conversation)
            blank = Memory(str(uuid.uuid4()), "", "", scope, 0.7, times.now(), metadata, subject, key)
            return self._change(f"Remembered {quoted(text)}", blank.id, _with_text(blank, text, category))

    def edit(self, memory: Memory, text: str, category: str) -> int:
        return self._change(
            f"Edited the memory {quoted(memory.text)}", memory.id, _with_text(memory, text, category)
        )

    def delete(self, memory: Memory) -> int:
        return self._change(f"Deleted the memory {quoted(memory.text)}", memory.id, None)

    def _change(self, label: str, name: str, memory: Memory | None) -> int:
        with self._activity.journal.transaction():
            old = self._table.stored(name)
            change = [[*old], [memory_json(memory) if memory else None, old.imported]]
            return self._activity.perform(ChangeMemories(label=label, changes={name: change}))


def _with_text(memory: Memory, text: str, category: str) -> Memory:
    if not (text := storable(text).strip()):
        raise RereadError("A memory needs some text.")
    # The summaries were of the earlier text.
    metadata = {
        name: value for name, value in memory.metadata.items() if text == memory.text or name not in _LEVELS
    }
    if memory.text and category == memory.category:
        return replace(memory, text=text, metadata=metadata | {"memory_category": category})
    kind, column = CATEGORIES[category]
    return replace(
        memory,
        text=text,
        column=column,
        metadata=metadata | {"memory_category": category, "memory_type": kind},
    )


def _may_replace(old: MemoryRow, new: Memory) -> bool:
    if old.memory is None or _digest(old.memory) != old.imported:
        return False
    return _last_touched(new) >= _last_touched(Memory(**orjson.loads(old.memory)))


def _last_touched(memory: Memory) -> tuple[bool, int]:
    return bool(memory.metadata.get("invalidated_at")), max(memory.timestamp, memory.last_accessed_at)


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())
