"""Joins the rows of a session that OpenCode 2 has migrated from OpenCode 1.

The old rows stay in the database, and are read in place of their copies: the migration drops part ids, which
are the entries' keys, as well as pruned tool output and the cost of summaries.
"""

from heapq import merge

from reread.model.json_values import as_text
from reread.sources.opencode.store import Stored

# The migration moves a prompt's injected text to a row of its own, whose id starts like the prompt's.
_SHARED_ID_CHARACTERS = 16


def merged(old: list[Stored], typed: list[Stored]) -> list[Stored]:
    """Each message once, in order. Old ones that OpenCode 2 went on without are marked as left behind."""
    if not old:
        return typed
    old_ids, typed_ids = ({message.row.id for message in group} for group in (old, typed))
    origins = {(message.row.id[:_SHARED_ID_CHARACTERS], message.at) for message in old}
    new = [
        message
        for message in typed
        if message.row.id not in old_ids
        if message.type != "synthetic" or (message.row.id[:_SHARED_ID_CHARACTERS], message.at) not in origins
    ]
    last_prompt = max((message.at or 0 for message in new if message.type == "user"), default=0)
    for message in reversed(old):
        if message.row.id in typed_ids or as_text(message.row.value.get("parentID")) in typed_ids:
            break
        message.is_left_behind = (message.at or 0) < last_prompt
    return list(merge(old, new, key=lambda message: message.at or 0))
