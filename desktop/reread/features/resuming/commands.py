"""Checks whether a conversation can be resumed in its agent."""

import re

from reread.conversations.snapshot import Snapshot
from reread.model.conversation import Conversation
from reread.model.errors import RereadError
from reread.sources.registry import source_named
from reread.sources.source import ORIGINAL, Resume

# An id from a transcript must pass neither for an option nor for a terminal's control code.
_UNSAFE = re.compile(r"^-|[\x00-\x1f\x7f-\x9f]")


def resume_of(snapshot: Snapshot, conversation: Conversation) -> Resume:
    """Returns how to resume the conversation, or a subagent's caller. Raises RereadError if that is impossible."""
    top = snapshot.callers(conversation)[-1]
    copy, source = top.copy, source_named(top.copy.source)
    if source is None or (resume := source.resume(copy)) is None:
        raise RereadError(
            f"{source.label if source else copy.source} has no command that resumes this conversation."
        )
    if copy.received:
        raise RereadError("This conversation was received, so its session is not on this machine.")
    if copy.rank != ORIGINAL or top.is_subagent:
        raise RereadError("The agent's own files of this session are not here.")
    if _UNSAFE.search(resume.session):
        raise RereadError("This session's id cannot be passed to a command safely.")
    return resume
