"""The ways between a conversation and its parent or subagents."""

from reread.conversations.snapshot import Snapshot
from reread.conversations.transcript import Transcript
from reread.model.conversation import Conversation
from reread.model.entries import ToolCall
from reread.model.json_values import as_object
from reread.model.outline import KIND_BITS, Mark

_MOST_CALLS_TRIED = 300


def subagent_of(snapshot: Snapshot, conversation: Conversation, call: ToolCall) -> Conversation | None:
    """By the name in the call's result, or else by its prompt."""
    if call.child:
        return snapshot.relative(conversation, call.child)
    texts = [value.strip() for value in as_object(call.input).values() if isinstance(value, str)]
    prompted = [
        found
        for found in snapshot.children(conversation)
        if found.is_subagent
        and (opening := found.copy.metadata.opening)
        and any(text[: len(opening)] == opening for text in texts)
    ]
    return min(prompted, key=lambda found: abs((found.copy.started_at or 0) - (call.at or 0)), default=None)


def key_in_parent(snapshot: Snapshot, child: Conversation, parent: Transcript) -> str | None:
    """The very entry that the child came from, if that is known."""
    if not child.is_subagent:
        return child.parent_links[0].from_key
    outline, minute = parent.outline, (child.copy.started_at or 0) // 60_000
    calls = [at for at, mark in enumerate(outline.marks) if mark & KIND_BITS == Mark.CALL]
    for position in sorted(calls, key=lambda at: abs(outline.minutes[at] - minute))[:_MOST_CALLS_TRIED]:
        call = parent.entry(position)
        if isinstance(call, ToolCall) and (call.child or call.category == "agent"):
            found = subagent_of(snapshot, parent.conversation, call)
            if found and found.id == child.id:
                return call.key
    return None
