"""Turns a conversation's `mapping` of nodes into steps, with each tool's result on its call's card."""

from collections import defaultdict
from dataclasses import replace

from reread.model.conversation import Metadata, ParentLink
from reread.model.entries import Json, ToolCall
from reread.model.json_values import as_list, as_object, as_text
from reread.model.times import parse_time
from reread.sources.branching import Step
from reread.sources.chatgpt.messages import entries_of, role_of
from reread.sources.site_exports import Chat, Stored


def chat_of(stored: Stored) -> Chat:
    fields = stored.fields
    nodes = {name: as_object(part.value) for name, part in stored.messages.items()}
    messages = {name: as_object(node.get("message")) for name, node in nodes.items()}
    # Lists of children give the order of siblings, and the place of a node that is damaged.
    listed = {
        as_text(child): (name, rank)
        for name, node in nodes.items()
        for rank, child in enumerate(as_list(node.get("children")))
    }
    steps = []
    for name, part in stored.messages.items():
        lister, rank = listed.get(name, (None if nodes[name] else "", len(nodes)))
        entries = entries_of(name, part, f"A message of {stored.where}")
        parent = as_text(nodes[name].get("parent")) or lister
        steps.append(Step.of(name, parent, entries, parse_time(messages[name].get("create_time")), rank))
    _join_results(steps, {name for name, message in messages.items() if role_of(message) == "tool"})
    native_id = as_text(fields.get("conversation_id")) or as_text(fields.get("id"))
    metadata = Metadata(
        title=as_text(fields.get("title")).strip() or None,
        started_at=parse_time(fields.get("create_time")),
        updated_at=parse_time(fields.get("update_time")),
        parent_links=_ties(native_id, steps, messages),
    )
    return Chat(native_id, metadata, steps, as_text(fields.get("current_node")))


def _join_results(steps: list[Step], results: set[str]) -> None:
    """A call takes the results that follow it, up to where the conversation splits."""
    children: dict[str | None, list[Step]] = defaultdict(list)
    for step in steps:
        children[step.parent].append(step)
    for step in steps:
        if step.id in results or not step.entries or not isinstance(call := step.entries[0], ToolCall):
            continue
        below = children[step.id]
        while len(below) == 1 and below[0].id in results:
            follower, below = below[0], children[below[0].id]
            if follower.entries and isinstance(result := follower.entries[0], ToolCall):
                call, follower.entries = _with_result(call, result), follower.entries[1:]
        step.entries = [call]


def _with_result(call: ToolCall, result: ToolCall) -> ToolCall:
    return replace(
        call,
        text="\n\n".join(filter(None, (call.text, result.text))),
        images=call.images + result.images,
        raw=call.raw + result.raw,
        status="error" if call.status == "error" else result.status,
        ended_at=result.at or call.ended_at,
    )


def _ties(native_id: str, steps: list[Step], messages: dict[str, dict[str, Json]]) -> tuple[ParentLink, ...]:
    """A branch of a branch has copied the earlier mark too, so the latest counts."""
    marks = [
        (step.at or 0, origin)
        for step in steps
        if (
            origin := as_text(
                as_object(messages[step.id].get("metadata")).get("branching_from_conversation_id")
            )
        )
        and origin != native_id
    ]
    return (
        (ParentLink("fork", max(marks)[1], "A message names the chat that it was branched from."),)
        if marks
        else ()
    )
