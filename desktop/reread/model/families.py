"""Completes each conversation with what depends on its relatives: its project, and its subagents' totals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reread.model.conversation import Conversation, SubagentTotals
from reread.model.projects import projects_of


def with_families(conversations: Sequence[Conversation], spellings: Mapping[str, str]) -> list[Conversation]:
    """Takes conversations that have their lineage, and the result of `project_spellings`."""
    projects, totals = projects_of(conversations, spellings), _subagent_totals(conversations)
    return [
        replace(conversation, belongs_to=projects.get(conversation.id), subagents=totals.get(conversation.id))
        if conversation.id in totals or projects.get(conversation.id) != conversation.project
        else conversation
        for conversation in conversations
    ]


def _subagent_totals(conversations: Sequence[Conversation]) -> dict[str, SubagentTotals]:
    by_id = {conversation.id: conversation for conversation in conversations}
    totals: dict[str, SubagentTotals] = {}
    for conversation in conversations:
        caller = conversation
        while caller.is_subagent and caller.parent_id in by_id:
            caller = by_id[caller.parent_id]
            total = totals.setdefault(caller.id, SubagentTotals())
            total.count += 1
            total.lacks_cost |= any(
                u.total_tokens and u.cost_usd is None for u in (conversation.usage, caller.usage)
            )
            total.usage = total.usage.plus(conversation.usage)
            total.failure_count += conversation.failure_count
    return totals
