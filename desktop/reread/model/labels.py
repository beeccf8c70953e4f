"""Applies the user's own title, tags, pin and hiding to a conversation. The workspace stores each as a label."""

from dataclasses import replace

from reread.model.conversation import Conversation
from reread.model.entries import Json

TITLE, PINNED, HIDDEN, TAG = "title", "pinned", "hidden", "tag:"


def labelled(conversation: Conversation, labels: dict[str, Json]) -> Conversation:
    tags = (name.removeprefix(TAG) for name, value in labels.items() if value and name.startswith(TAG))
    return replace(
        conversation,
        title=labels.get(TITLE) or conversation.title,
        tags=tuple(sorted(tags, key=str.casefold)),
        is_pinned=bool(labels.get(PINNED)),
        is_hidden=bool(labels.get(HIDDEN)),
    )


def has_tag(conversation: Conversation, tag: str) -> bool:
    return tag.casefold() in map(str.casefold, conversation.tags)
