"""Draws one divider for each compaction, which up to three records tell of."""

from collections.abc import Iterator
from dataclasses import dataclass

from reread.model.entries import COMPACTION, Divider, Message
from reread.model.events import Event, FormerKey
from reread.model.json_values import as_text
from reread.sources.codex.line import CodexLine


@dataclass(slots=True)
class Compactions:
    """Its fields are checkpoint state, and no checkpoint is made while a reply is held."""

    # The kind of record that drew the latest divider, until its twin or anything else is shown.
    drawn_by: str | None = None
    # True once the interface has told of a reply before the model's own record did.
    shows_replies_first: bool = False
    # A reply that the interface did not show. It is the summary if a compaction comes next.
    held: Message | None = None

    def holds(self, reply: Message, line: CodexLine) -> bool:
        """Takes the reply if it may be a summary."""
        if line.record.value.get("type") == "event_msg":
            self.shows_replies_first = True
        elif self.shows_replies_first and not self.held:
            self.held = reply
        return self.held is reply

    def release(self) -> Iterator[Message]:
        if reply := self.held:
            self.held = None
            yield reply

    def divider(self, line: CodexLine, origin: str) -> Iterator[Event]:
        summary, reply = as_text(line.payload.get("message")), self.held
        if reply and summary.rstrip().endswith(reply.text.strip()):
            self.held = None
        else:
            reply = None
            yield from self.release()
        if self.drawn_by not in (None, origin):
            self.drawn_by = None
            return
        self.drawn_by = origin
        yield Divider(**line.place("compaction"), divider=COMPACTION, text=reply.text if reply else summary)
        if reply:
            yield FormerKey(reply.key)
