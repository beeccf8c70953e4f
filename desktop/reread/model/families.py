"""Completes each conversation with what depends on its relatives: its project, and its subagents' totals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reread.model.conversation import Conversation, SubagentTotals


def with_families(conversations: Sequence[Conversation], spellings: Mapping[str, str]) -> list[Conversation]:
    """Takes conversations that have their lineage, and the result of `project_spellings`."""
    by_id = {conversation.id: conversation for conversation in conversations}
    projects: dict[str, str | None] = {}
    totals: dict[str, SubagentTotals] = {}
    for conversation in conversations:
        folder, caller = _folder_of(conversation), conversation
        while caller.is_subagent and caller.parent_id in by_id:
            caller = by_id[caller.parent_id]
            # A subagent's project is its caller's.
            folder = _folder_of(caller) or folder
            total = totals.setdefault(caller.id, SubagentTotals())
            total.count += 1
            total.lacks_cost |= any(
                usage.total_tokens and usage.cost_usd is None for usage in (conversation.usage, caller.usage)
            )
            total.usage = total.usage.plus(conversation.usage)
            total.failure_count += conversation.failure_count
        projects[conversation.id] = spellings[folder] or None if folder else None
    return [
        replace(conversation, belongs_to=projects[conversation.id], subagents=totals.get(conversation.id))
        if conversation.id in totals or projects[conversation.id] != conversation.project
        else conversation
        for conversation in conversations
    ]


def _folder_of(conversation: Conversation) -> str | None:
    return conversation.copy.metadata.repository or conversation.copy.metadata.project
