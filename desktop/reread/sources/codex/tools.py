"""Tool calls, their outputs, and the events that tell how they ended."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from reread.model.entries import Category, Image, Json, Status, ToolCall
from reread.model.events import Event, Patch
from reread.sources.calls import Pairing, category_of, subject_of
from reread.sources.codex.edits import recorded_changes, requested_changes
from reread.sources.codex.line import Line
from reread.sources.codex.messages import content_of
from reread.sources.json_values import as_list, as_object, as_text, parse_json, pretty

CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")
# Run by the provider, so that one item is both call and result.
HOSTED = ("web_search_call", "image_generation_call")
_CATEGORIES: dict[str, Category] = {
    **dict.fromkeys(("exec_command", "shell_command", "local_shell", "write_stdin"), "run"),
    **dict.fromkeys(("spawn_agent", "send_input", "wait_agent", "close_agent"), "agent"),
    "tool_search": "search",
    "view_image": "read",
}
_REMEMBERED_CALLS = 200
_PREAMBLE = re.compile(
    r"(?:(?:Chunk ID|Wall time|Exit code|Original token count|Total output lines|Process )[^\n]*\n)+Output:\n?"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})", re.MULTILINE)
_DENIED = re.compile(r"(?:exec command |patch )?rejected by user")
_FAILED = ("apply_patch verification failed", "failed to parse function arguments", "aborted by user")


@dataclass(slots=True)
class Tools:
    """Its fields are checkpoint state."""

    pairing: Pairing = field(default_factory=Pairing)
    # The latest calls by id: `key`, then `failure` and `has_output` once known. Events come in any order.
    recent: dict[str, dict[str, Json]] = field(default_factory=dict)

    def call(self, line: Line) -> Event:
        payload = line.payload
        call_id = as_text(payload.get("call_id"))
        call = _card(line, call_id)
        event = self.pairing.call(call)
        self.recent.pop(call_id, None)
        self.recent[call_id] = {"key": event.key, "spawns": call.name == "spawn_agent"}
        if len(self.recent) > _REMEMBERED_CALLS:
            del self.recent[next(iter(self.recent))]
        return event

    def hosted(self, line: Line) -> ToolCall:
        payload = line.payload
        call = _card(line, "")
        call.status = "error" if payload.get("status") == "failed" else "done"
        if picture := as_text(payload.get("result")):
            call.images = (Image("image/png", picture),)
        return call

    def output(self, line: Line) -> Event:
        payload = line.payload
        call_id = as_text(payload.get("call_id"))
        known = self.recent.get(call_id, {})
        body = payload.get("output", payload.get("tools"))
        content = content_of(body)
        text = pretty(body) if content.is_faulty and body else "\n".join(content.texts)
        details = as_object(_parsed(text)) if known.get("spawns") or '"output"' in text[:40] else {}
        code, is_running = as_object(details.get("metadata")).get("exit_code"), False
        if type(details.get("output")) is str:
            text = details["output"]
        elif preamble := _PREAMBLE.match(text):
            exited = _EXIT_CODE.search(preamble[0])
            code, is_running = exited and int(exited[1]), "Process running" in preamble[0]
            text = text[preamble.end() :]
        failure = "denied" if _DENIED.match(text) else "error" if code or text.startswith(_FAILED) else None
        fields = _outcome(known, failure) | {"images": content.images, "ended_at": line.at}
        if text:
            fields["text"] = text
        if child := as_text(details.get("agent_id")):
            fields["child"] = child
        known["has_output"] = not is_running
        return self.pairing.result(call_id, line.keys.next("result", call_id), fields, line.record.raw)

    def ended(self, line: Line, call_id: str, report: dict[str, Json]) -> Iterator[Event]:
        known = self.recent.get(call_id)
        if known is None:
            return
        result = as_object(report.get("result"))
        has_failed = (
            report.get("exit_code")
            or report.get("success") is False
            or report.get("status") == "failed"
            or "Err" in result
            or as_object(result.get("Ok", result)).get("isError")
        )
        failure = "denied" if report.get("status") == "declined" else "error" if has_failed else None
        fields = _outcome(known, failure) | {"ended_at": line.at}
        if fields["status"] == "done" and (changes := recorded_changes(as_object(report.get("changes")))):
            fields["changes"] = changes
        text = as_text(report.get("aggregated_output")) or as_text(report.get("stdout"))
        if text and not known.get("has_output"):
            fields["text"] = text
        if child := as_text(report.get("new_thread_id")):
            fields["child"] = child
        yield Patch(known["key"], fields, line.record.raw)


def _outcome(known: dict[str, Json], failure: str | None) -> dict[str, Json]:
    """A failure stands, whichever record told of it. A refusal also looks like an error."""
    failures = (known.get("failure"), failure)
    status: Status = "denied" if "denied" in failures else "error" if "error" in failures else "done"
    if status == "done":
        return {"status": status}
    known["failure"] = status
    return {"status": status, "changes": ()}


def _card(line: Line, call_id: str) -> ToolCall:
    payload = line.payload
    name = as_text(payload.get("name")) or payload["type"].removesuffix("_call")
    given = (payload.get(field) for field in ("arguments", "input", "action", "revised_prompt"))
    arguments = _parsed(next((value for value in given if value is not None), None))
    command = _command_of(as_object(arguments))
    changes = requested_changes(name, arguments, command)
    subject = ", ".join(change.path for change in changes) or command or as_object(arguments).get("message")
    return ToolCall(
        **line.place("call", call_id, name),
        name=name,
        category="edit" if changes else _CATEGORIES.get(name) or category_of(name),
        call_id=call_id or None,
        input=arguments,
        subject=subject_of(as_text(subject) or arguments),
        changes=changes,
        model=line.model,
    )


def _command_of(arguments: dict[str, Json]) -> str:
    command = arguments.get("cmd") or arguments.get("command")
    words = [as_text(word) for word in as_list(command)]
    if len(words) == 3 and words[1] in ("-lc", "-c", "-Command"):
        return words[2]
    return "\n".join(words) if words[:1] == ["apply_patch"] else as_text(command) or shlex.join(words)


def _parsed(value: Json) -> Json:
    """Arguments, and some outputs, are JSON inside a string."""
    if not as_text(value).startswith("{"):
        return value
    try:
        return parse_json(value.encode())
    except ValueError:
        return value
