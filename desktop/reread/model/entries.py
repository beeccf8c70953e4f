"""Defines the five kinds of entry that a transcript is made of.

A reader may fill in an entry until it gives it out. From then on it is changed only by `dataclasses.replace`.
"""

from typing import Any, ClassVar, Literal

from reread.model.changes import FileChange
from reread.model.structs import FrozenStruct, Struct

Json = Any
# In each of these, the first stands in for a value that only a later release knows.
Role = Literal["system", "user", "assistant"]
Category = Literal["other", "read", "edit", "run", "search", "web", "agent", "plan"]
Status = Literal["no_result", "running", "pending", "done", "error", "denied", "skipped", "undone"]
Tone = Literal["info", "error", "revert", "unreadable"]

SESSION_RESET = "session-reset"
COMPACTION = "compaction"

# Labels of the messages that set the agent going as a prompt does, and so start a turn.
COMMAND = "Command"
SHELL_COMMAND = "Shell command"
SCHEDULED_TASK = "Scheduled task"
CHANNEL_MESSAGE = "Channel message"
# Prompts that an editor sent with text of its own round them.
HAND_OFF, ATTACHED_SELECTION = "Context hand-off", "Attached selection"
_TURN_LABELS = (COMMAND, SHELL_COMMAND, SCHEDULED_TASK, CHANNEL_MESSAGE, HAND_OFF, ATTACHED_SELECTION)
AGENT_MESSAGE = "Agent message"
# How sources say that the user stopped a turn: the labels of injected messages, and the text of a notice.
INTERRUPTION_LABELS = ("Interrupted", "Interruption")
INTERRUPTION_NOTICE = "The reply was interrupted."


class RawRef(Struct, array_like=True):
    """Says where a record lies in its source, with a digest to tell when it has gone."""

    location: str
    start: int
    length: int
    digest: int
    # For a source whose records are not byte ranges: its own address for one.
    part: str = ""


class Image(FrozenStruct, frozen=True):
    """A reader gives base64 `data`, which the library swaps for a `digest`. A `url` is never fetched."""

    media_type: str = ""
    data: str | None = None
    digest: str | None = None
    url: str | None = None


class Cut(FrozenStruct, frozen=True):
    """Says that the entry holds only the start of something large, and names the blobs with all of it."""

    text_digest: str | None = None
    line_count: int = 0
    details_digest: str | None = None


class _EntryBase(Struct, kw_only=True, tag=True, omit_defaults=True):
    key: str
    at: int | None = None
    # What was said; for a tool call its output, for a divider its summary.
    text: str = ""
    images: tuple[Image, ...] = ()
    raw: tuple[RawRef, ...] = ()
    # A reader sets these two only if its format states them. Otherwise they follow from its links.
    active: bool = True
    parent_key: str | None = None
    cut: Cut | None = None


class Message(_EntryBase, kw_only=True):
    """Only a prompt has the role `user`; commands and injected text are `system`, with a `label`."""

    kind: ClassVar[str] = "message"
    role: Role
    model: str | None = None
    label: str | None = None

    @property
    def starts_turn(self) -> bool:
        return self.role == "user" or (self.role == "system" and self.label in _TURN_LABELS)


class Thinking(_EntryBase, kw_only=True):
    kind: ClassVar[str] = "thinking"
    model: str | None = None


class ToolCall(_EntryBase, kw_only=True):
    """Holds a call to a tool, together with its result."""

    kind: ClassVar[str] = "tool_call"
    name: str
    category: Category = "other"
    call_id: str | None = None
    input: Json = None
    # The main argument: a path, a command, a query.
    subject: str = ""
    status: Status = "no_result"
    ended_at: int | None = None
    changes: tuple[FileChange, ...] = ()
    # The native id or alias of the subagent that the call started.
    child: str | None = None
    # For a call that was undone: what could not be put back as it was.
    caveat: str | None = None
    model: str | None = None
    # The call's view in two halves, since the result often comes in a later record. Read them with `view_of`.
    view_request: dict[str, Json] | None = None
    view_result: dict[str, Json] | None = None


class Divider(_EntryBase, kw_only=True):
    kind: ClassVar[str] = "divider"
    divider: str
    reason: str | None = None


class Notice(_EntryBase, kw_only=True):
    """Shows as a centred line. With the tone `unreadable` it is also a Problem, and `record` keeps the raw text."""

    kind: ClassVar[str] = "notice"
    tone: Tone = "info"
    record: str | None = None


Entry = Message | Thinking | ToolCall | Divider | Notice
ENTRY_TYPES: dict[str, type[Entry]] = {
    entry_type.kind: entry_type for entry_type in (Message, Thinking, ToolCall, Divider, Notice)
}


def block_key(record_id: str, index: int) -> str:
    """Returns the key of a record's block. Users' notes hang on keys, so this spelling is fixed."""
    return f"{record_id}#{index}" if index else record_id
