"""Recovers prompts typed during a turn, which older versions record only as operations on their queue."""

from dataclasses import astuple, dataclass, field

from reread.files.lines import Record
from reread.model.entries import Json, Message, RawRef
from reread.model.json_values import as_text
from reread.model.times import parse_time
from reread.sources.claude_code import prompts, tools

_MOST_WAITING = 100
# Versions that write any other attachment also write a delivered prompt as one.
_EARLY_ATTACHMENTS = ("hook_additional_context", "deferred_tools_delta")


@dataclass(slots=True)
class PromptQueue:
    # Each as its text, time and raw record.
    waiting: list[list[Json]] = field(default_factory=list)
    # Taken off the queue: the model got it if a reply to a tool's result comes next.
    removed: list[list[Json]] = field(default_factory=list)
    logs_attachments: bool = False

    def see_operation(self, record: Record) -> None:
        line = record.value
        operation, text = line.get("operation"), tools.result_content(line.get("content"))[0].strip()
        if operation == "enqueue":
            self.waiting = self.waiting[-_MOST_WAITING:]
            self.waiting.append([text, parse_time(line.get("timestamp")), astuple(record.raw)])
        elif operation == "popAll":
            self.waiting = []
        elif self.waiting:
            item = self.waiting.pop(next((n for n, item in enumerate(self.waiting) if item[0] == text), 0))
            reason = as_text(line.get("reason"))
            is_delivered = reason == "absorbed_mid_turn" or not (reason or self.logs_attachments)
            if operation == "remove" and is_delivered and text in ("", item[0]):
                self.removed.append(item)

    def see_attachment(self, kind: str, text: str) -> None:
        self.logs_attachments |= kind not in _EARLY_ATTACHMENTS
        if kind == "queued_command":
            self.waiting = [item for item in self.waiting if item[0] != text]
            self.removed = []

    def start_turn(self) -> None:
        """What was removed and not answered before the next prompt was discarded."""
        self.removed = []

    def take_delivered(self) -> list[Message]:
        removed, self.removed, messages = self.removed, [], []
        for sent, at, place in removed:
            label, text = prompts.classify(sent, {})
            # A slash command runs on its own, and is logged then.
            if text and not text.startswith("/"):
                raw, key = RawRef(*place), f"queued-{place[3]:x}"
                role: Json = "system" if label else "user"
                messages.append(Message(key=key, at=at, text=text, raw=(raw,), role=role, label=label))
        return messages
