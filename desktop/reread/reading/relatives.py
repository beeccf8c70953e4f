"""The ways between a conversation and its parent or subagents."""

from reread.model.conversation import Conversation
from reread.model.entries import ToolCall
from reread.model.outline import KIND_BITS, Mark
from reread.reading.shelf import Shelf
from reread.reading.transcript import Transcript
from reread.sources.json_values import as_object

_MOST_CALLS_TRIED = 300


def subagent_of(shelf: Shelf, conversation: Conversation, call: ToolCall) -> Conversation | None:
    """By the name in the call's result, or else by its prompt."""
    if call.child:
        return shelf.relative(conversation, call.child)
    texts = [value.strip() for value in as_object(call.input).values() if isinstance(value, str)]
    prompted = [
        found
        for found in shelf.children(conversation)
        if found.is_subagent
        and (opening := found.copy.about.opening)
        and any(text[: len(opening)] == opening for text in texts)
    ]
    return min(prompted, key=lambda found: abs((found.copy.started_at or 0) - (call.at or 0)), default=None)


def key_in_parent(shelf: Shelf, child: Conversation, parent: Transcript) -> str | None:
    """The very entry that the child came from, if that is known."""
    if not child.is_subagent:
        return child.ties[0].from_key
    outline, minute = parent.outline, (child.copy.started_at or 0) // 60_000
    calls = [at for at, mark in enumerate(outline.marks) if mark & KIND_BITS == Mark.CALL]
    for position in sorted(calls, key=lambda at: abs(outline.minutes[at] - minute))[:_MOST_CALLS_TRIED]:
        call = parent.entry(position)
        if isinstance(call, ToolCall) and (call.child or call.category == "agent"):
            found = subagent_of(shelf, parent.conversation, call)
            if found and found.id == child.id:
                return call.key
    return None
