"""The groups of conversations that the sidebar offers."""

from typing import NamedTuple

from reread.model.conversation import Conversation
from reread.reading.shelf import Shelf


class Scope(NamedTuple):
    kind: str
    value: str = ""


EVERYTHING = Scope("all")
DRAFTS, PINNED, HIDDEN = Scope("drafts"), Scope("pinned"), Scope("hidden")
KEPT, OFFLINE = Scope("kept"), Scope("offline")


def scopes_of(conversation: Conversation, shelf: Shelf) -> list[Scope]:
    copy = conversation.copy
    drafts = [DRAFTS] if conversation.id in shelf.with_drafts else []
    if shelf.is_hidden(conversation):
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
    if copy.about.kept:
        scopes.append(OFFLINE if copy.about.kept == "offline" else KEPT)
    if conversation.is_pinned:
        scopes.append(PINNED)
    return scopes


def listed(shelf: Shelf, *, with_warmups: bool) -> list[Conversation]:
    return [
        found
        for found in shelf.conversations
        if with_warmups or not found.copy.about.warmup or found.id in shelf.with_drafts
    ]
