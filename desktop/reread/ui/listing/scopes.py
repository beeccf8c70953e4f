"""Names the groups of conversations that the sidebar lists, and tells which a conversation is in."""

from typing import NamedTuple

from reread.conversations.snapshot import Snapshot
from reread.model.conversation import Conversation


class Scope(NamedTuple):
    kind: str
    value: str = ""


EVERYTHING = Scope("all")
DRAFTS, PINNED, HIDDEN = Scope("drafts"), Scope("pinned"), Scope("hidden")
KEPT, OFFLINE = Scope("kept"), Scope("offline")


def scopes_of(conversation: Conversation, snapshot: Snapshot) -> list[Scope]:
    copy = conversation.copy
    drafts = [DRAFTS] if conversation.id in snapshot.with_drafts else []
    if snapshot.is_hidden(conversation):
        return [HIDDEN, *drafts]
    scopes = [
        EVERYTHING,
        Scope("source", copy.source),
        *drafts,
        *(Scope("tag", tag) for tag in conversation.tags),
    ]
    scopes += {Scope("received" if each.received else "folder", each.folder) for each in conversation.copies}
    if conversation.project and not copy.received:
        scopes.append(Scope("project", conversation.project))
    if copy.metadata.kept:
        scopes.append(OFFLINE if copy.metadata.kept == "offline" else KEPT)
    if conversation.is_pinned:
        scopes.append(PINNED)
    return scopes


def is_listed(conversation: Conversation, snapshot: Snapshot, *, with_warmups: bool) -> bool:
    return with_warmups or not conversation.copy.metadata.warmup or conversation.id in snapshot.with_drafts
