"""Holds what the Claude Code reader remembers from line to line."""

import re
from dataclasses import astuple, dataclass, field

from reread.files.lines import Record
from reread.model.conversation import ParentLink
from reread.model.entries import COMMAND, Json, Message, RawRef
from reread.model.json_values import as_object, as_text
from reread.model.times import parse_time
from reread.sources.claude_code import prompts, tools
from reread.sources.common.pairing import Pairing

_MARKER = re.compile(r"/(resume|continue)(?:\s+(\S+)|\s*$)", re.IGNORECASE)
_FIELDS = frozenset(("forkedFrom", "forkSessionId", "continuedFromSessionId", "requestSessionId"))
_TITLE_CHARACTERS = 400
_MOST_WAITING = 100
# Versions that write any other attachment also write a delivered prompt as one.
_EARLY_ATTACHMENTS = ("hook_additional_context", "deferred_tools_delta")


@dataclass(slots=True)
class Origins:
    has_first_parent: bool = False
    first_parent: str | None = None
    # The fields of a `ParentLink`, by what states it.
    stated: dict[str, list[Json]] = field(default_factory=dict)

    def see_message(self, line: dict[str, Json]) -> None:
        if not self.has_first_parent and line["type"] == "user":
            self.has_first_parent, self.first_parent = True, as_text(line.get("parentUuid")) or None
        if _FIELDS.isdisjoint(line):
            return
        stamp = as_object(line.get("forkedFrom"))
        # The last stamp is that of the latest fork, since a copy keeps its original's.
        if session := as_text(stamp.get("sessionId")):
            self.stated["forkedFrom"] = ["fork", session, "Its copied lines are stamped with forkedFrom."]
        elif (session := as_text(line.get("requestSessionId"))) and session != line.get("sessionId"):
            self.stated["request"] = [
                "fork",
                session,
                "Its copied replies name the session that asked for them.",
            ]
        for name, relation in (("forkSessionId", "fork"), ("continuedFromSessionId", "continuation")):
            if session := as_text(line.get(name)):
                self.stated.setdefault(name, [relation, session, f"A line names its parent in {name}."])

    def see_prompt(self, text: str) -> None:
        if (marker := _MARKER.match(text)) and not self.stated.get("marker", [None, None])[1]:
            self.stated["marker"] = ["continuation", marker[2], f"It has a /{marker[1].lower()} command."]

    def parent_links(self) -> tuple[ParentLink, ...]:
        return tuple(ParentLink(*fields) for fields in self.stated.values())


@dataclass(slots=True)
class Thread:
    parent: str | None = None
    description: str | None = None
    # The first prompt, or the first command that the model answered.
    opening: str | None = None
    # The latest command or message, while there is no opening.
    unanswered: str | None = None
    project: str | None = None
    version: str | None = None
    session_id: str | None = None
    git_branch: str | None = None
    prompt_count: int = 0
    pairing: Pairing = field(default_factory=Pairing)
    # The input of each Write that awaits its result, by call id.
    writes: dict[str, Json] = field(default_factory=dict)
    # The key of each call that went on in the background, by call id and by task id.
    background: dict[str, str] = field(default_factory=dict)
    origins: Origins = field(default_factory=Origins)

    def note_setting(self, name: str, line: dict[str, Json]) -> None:
        """Every line repeats these. The first of each counts, but the last branch."""
        if self.project is None:
            self.project = as_text(line.get("cwd")) or None
        if self.version is None:
            self.version = as_text(line.get("version")) or None
        if (branch := line.get("gitBranch")) != self.git_branch:
            self.git_branch = as_text(branch) or self.git_branch
        if self.session_id in (None, name) and (session := line.get("sessionId")) != self.session_id:
            self.session_id = as_text(session) or self.session_id

    def start_turn(self, message: Message, *, is_prompt: bool) -> None:
        if is_prompt:
            self.opening = self.opening or message.text[:_TITLE_CHARACTERS]
        elif not self.opening and (message.text != "/clear" or not self.unanswered):
            self.unanswered = message.text[:_TITLE_CHARACTERS]
        if message.label in (None, COMMAND):
            self.origins.see_prompt(message.text)
        self.prompt_count += 1
        self.pairing.start_turn()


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
