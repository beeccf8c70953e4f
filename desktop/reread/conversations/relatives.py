"""The ways between a conversation and its parent or subagents."""

from reread.conversations.snapshot import Snapshot
from reread.conversations.transcript import Transcript
from reread.model.conversation import Conversation
from reread.model.entries import ToolCall
from reread.model.outline import KIND_BITS, Mark
from reread.model.tool_views import SubagentView, view_of

_MOST_CALLS_TRIED = 300


def subagent_of(snapshot: Snapshot, conversation: Conversation, call: ToolCall) -> Conversation | None:
    """By the name in the call's result, or else by its prompt."""
    if call.child:
        return snapshot.relative(conversation, call.child)
    task = view.task.strip() if isinstance(view := view_of(call), SubagentView) else ""
    prompted = [
        found
        for found in snapshot.children(conversation)
        if found.is_subagent and (opening := found.copy.metadata.opening) and task.startswith(opening)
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
