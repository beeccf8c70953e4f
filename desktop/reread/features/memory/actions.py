"""Defines the action that adds, edits or deletes memories."""

from dataclasses import dataclass

from reread.features.activity import Action, ActionContext
from reread.model.errors import RereadError
from reread.workspace.memories import MemoryRow


@dataclass(kw_only=True)
class ChangeMemories(Action):
    kind = "change-memories"
    # By id: its row before, and after.
    changes: dict[str, list[list[str | None]]]

    def apply(self, context: ActionContext) -> None:
        for name, (_, after) in self.changes.items():
            context.annotation_store.memories.put(name, MemoryRow(*after))

    def undo(self, context: ActionContext) -> None:
        for name, (before, after) in self.changes.items():
            if context.annotation_store.memories.stored(name) != MemoryRow(*after):
                raise RereadError(
                    f"“{self.label}” cannot be undone, because a later action changed the same memory."
                )
            context.annotation_store.memories.put(name, MemoryRow(*before))
