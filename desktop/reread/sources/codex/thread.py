"""Sorts a rollout's lines, and keeps track of its turns."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reread.model.entries import COMPACTION, Divider, Entry, Json, Message, Notice
from reread.model.events import Event, Link
from reread.model.times import parse_time
from reread.model.tree import NodeRole, hash_name
from reread.model.usage import UsageCall
from reread.sources.calls import Pairing
from reread.sources.codex import tools
from reread.sources.codex.layout import is_bare_header, time_of
from reread.sources.codex.line import Keys, Line
from reread.sources.codex.messages import Messages
from reread.sources.codex.origins import Origins
from reread.sources.codex.tokens import Counter
from reread.sources.codex.tools import Tools
from reread.sources.json_values import as_count, as_object, as_text
from reread.sources.lines import Record

START = "start"
_SAID = ("message", "reasoning", "agent_message")
_BARE_ITEMS = (*_SAID, *tools.CALLS, *tools.OUTPUTS, *tools.HOSTED)
_QUIET_ITEMS = ("ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "other")
_TOOL_EVENTS = ("exec_command_end", "patch_apply_end", "mcp_tool_call_end", "collab_agent_spawn_end")


@dataclass(slots=True)
class Thread:
    """Its fields are checkpoint state."""

    origins: Origins
    keys: Keys = field(default_factory=Keys)
    messages: Messages = field(default_factory=Messages)
    tools: Tools = field(default_factory=Tools)
    counter: Counter = field(default_factory=Counter)
    model: str | None = None
    title: str | None = None
    # The latest link, and the one that each live prompt hangs from.
    tip: str = START
    stems: list[str] = field(default_factory=list)
    # The kind of record that drew the latest compaction, until its twin or anything else is shown.
    compacted_by: str | None = None

    @staticmethod
    def restored(saved: dict[str, Json]) -> "Thread":
        parts: dict[str, Json] = {
            "origins": Origins(**saved["origins"]),
            "keys": Keys(**saved["keys"]),
            "messages": Messages(**saved["messages"]),
            "tools": Tools(Pairing(**saved["tools"]["pairing"]), saved["tools"]["recent"]),
            "counter": Counter(**saved["counter"]),
        }
        return Thread(**saved | parts)

    def events(self, record: Record, file_name: str) -> Iterator[Event]:
        value = record.value
        payload, at = as_object(value.get("payload", value)), parse_time(value.get("timestamp"))
        for event in self._of_line(Line(record, payload, at, file_name, self.model, self.keys)):
            if isinstance(event, Entry):
                if type(event) is Message and event.role == "user":
                    self.tools.pairing.start_turn()
                    self.stems.append(self.tip)
                    yield self._link(event.key, NodeRole.PROMPT)
                if type(event) is not Divider and getattr(event, "role", None) != "system":
                    self.compacted_by = None
                if self.origins.is_inherited:
                    self.origins.copied_through = event.key
            yield event

    def _link(self, key: str, role: NodeRole) -> Link:
        link, self.tip = Link(key, self.tip, role), key
        return link

    def _of_line(self, line: Line) -> Iterator[Event]:
        value, payload = line.record.value, line.payload
        kind = value.get("type")
        if line.record.damage:
            yield line.unreadable(line.record.damage)
        elif kind == "event_msg":
            yield from self._event(line)
        elif kind == "response_item" or (kind in _BARE_ITEMS and payload is value):
            yield from self._item(line)
        elif kind == "turn_context":
            self.model = as_text(payload.get("model")) or self.model
            self.origins.see_turn(as_text(payload.get("turn_id")))
        elif kind == "compacted":
            yield from self._compaction(line, "compacted")
        elif kind == "session_meta" or is_bare_header(value):
            self.origins.see_header(payload)

    def _item(self, line: Line) -> Iterator[Event]:
        kind = line.payload.get("type")
        if kind in _SAID:
            yield from self.messages.of_item(line)
        elif kind in tools.CALLS:
            yield self.tools.call(line)
        elif kind in tools.OUTPUTS:
            yield self.tools.output(line)
        elif kind in tools.HOSTED:
            yield self.tools.hosted(line)
        elif kind not in _QUIET_ITEMS:
            yield line.unreadable("its item has an unknown type or shape")

    def _event(self, line: Line) -> Iterator[Event]:
        payload = line.payload
        kind = payload.get("type")
        if kind == "token_count":
            yield from self._usage(line)
        elif kind in ("user_message", "agent_message", "agent_reasoning"):
            yield from self.messages.of_event(line)
        elif kind in _TOOL_EVENTS:
            yield from self.tools.ended(line, as_text(payload.get("call_id")), payload)
        elif kind == "item_completed":
            yield from self._completed(line, as_object(payload.get("item")))
        elif kind == "task_started":
            self.origins.see_turn(as_text(payload.get("turn_id")))
        elif kind in ("task_complete", "turn_aborted"):
            if kind == "turn_aborted":
                yield Notice(**line.place("aborted"), text="The reply was interrupted.")
            self.messages.end_turn()
            self.tools.pairing.start_turn()
            self.origins.is_inherited = False
        elif kind == "context_compacted":
            yield from self._compaction(line, "event")
        elif kind == "thread_rolled_back":
            yield from self._rollback(line)
        elif kind == "error":
            text = as_text(payload.get("message")) or "The reply failed."
            yield Notice(**line.place("error"), tone="error", text=text)
        elif kind == "thread_name_updated" and payload.get("thread_id") not in self.origins.copied_headers:
            self.title = as_text(payload.get("thread_name")).strip() or None

    def _completed(self, line: Line, item: dict[str, Json]) -> Iterator[Event]:
        kind = item.get("type")
        if kind in ("UserMessage", "AgentMessage", "Reasoning"):
            yield from self.messages.of_completed(line, item)
        elif kind in ("CommandExecution", "FileChange", "McpToolCall"):
            yield from self.tools.ended(line, as_text(item.get("id")), item)

    def _usage(self, line: Line) -> Iterator[UsageCall]:
        origins, usage = self.origins, self.counter.advance(as_object(line.payload.get("info")))
        # A fork that copied nothing still starts with its parent's counters.
        is_carried_over = origins.may_inherit and not origins.turn_id and not self.keys.prompt
        if usage and not origins.is_inherited and not is_carried_over:
            turn = origins.turn_id if time_of(origins.turn_id) else f"{origins.family}:{self.keys.prompt}"
            figures = hash_name(f"{self.counter.total or self.keys.next('usage')}")
            yield UsageCall(f"{turn}:{figures:x}", self.model, line.at, usage)

    def _compaction(self, line: Line, origin: str) -> Iterator[Divider]:
        if self.compacted_by not in (None, origin):
            self.compacted_by = None
            return
        self.compacted_by = origin
        yield Divider(
            **line.place("compaction"), divider=COMPACTION, text=as_text(line.payload.get("message"))
        )

    def _rollback(self, line: Line) -> Iterator[Event]:
        if count := min(as_count(line.payload.get("num_turns")) or 0, len(self.stems)):
            self.tip = self.stems[-count]
            del self.stems[-count:]
            self.messages.end_turn()
            place = line.place("rollback")
            yield self._link(place["key"], NodeRole.PLUMBING)
            yield Notice(**place, text=f"Rolled back {count:,} {'turn' if count == 1 else 'turns'}.")
