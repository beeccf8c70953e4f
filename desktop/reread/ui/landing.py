"""Chooses the conversation to open once the library has it: at launch, or after a path was opened."""

from collections.abc import Callable
from pathlib import Path

from reread.conversations.snapshot import Snapshot
from reread.model.conversation import Conversation
from reread.model.entries import Json

# Given the shelf, and whether indexing has caught up. Runs on a reading thread.
Landing = Callable[[Snapshot, bool], Conversation | None]


def on_id(conversation_id: str) -> Landing:
    return lambda snapshot, _is_final: snapshot.by_id.get(conversation_id)


def on_newest(under: str = "") -> Landing:
    def is_under(file: str) -> bool:
        return not under or file == under or file.startswith((f"{under}/", f"{under}\\", f"{under}!/"))

    def choose(snapshot: Snapshot, _is_final: bool) -> Conversation | None:
        found = [
            each
            for each in snapshot.conversations
            if any(is_under(f) for copy in each.copies for f in copy.files)
        ]
        return min(found, key=lambda each: each.is_subagent, default=None)

    return choose


def remembered(conversation: Conversation) -> list[str]:
    copy = conversation.copy
    return [copy.source, copy.native_id, copy.scope, copy.start]


def on_remembered(identity: Json) -> Landing:
    def choose(snapshot: Snapshot, is_final: bool) -> Conversation | None:
        conversation = snapshot.match(*identity)
        # Until indexing has caught up, the library may still list one that has vanished.
        return (
            conversation
            if conversation and (is_final or Path(conversation.copy.files[0].partition("!/")[0]).exists())
            else None
        )

    return choose
