"""Tool calls, and how they ended."""

from collections.abc import Iterator
from typing import Any

from reread.model.entries import SHELL_COMMAND, Category, Json, Message, Status, ToolCall
from reread.model.events import Event
from reread.model.json_values import as_list, as_object, as_text
from reread.sources.calls import category_of, subject_of
from reread.sources.pi_format.edits import requested_changes
from reread.sources.pi_format.items import Item

_CATEGORIES: dict[str, Category] = {"subagent": "agent", "progress_card": "plan"}
# OpenClaw's tools report these in `details.status`, often without `isError`.
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(
        ("error", "failed", "failure", "timeout", "timed_out", "unavailable", "disabled"), "error"
    ),
    **dict.fromkeys(("blocked", "denied", "forbidden", "approval-unavailable"), "denied"),
    "approval-pending": "pending",
    "skipped": "skipped",
}
_NESTED_STATUSES: dict[str, Status] = {"ok": "done", "error": "error"}


def new_call(place: dict[str, Any], name: str, call_id: Json, arguments: Json, model: str | None) -> ToolCall:
    return ToolCall(
        **place,
        name=name,
        category=_CATEGORIES.get(name) or category_of(name),
        call_id=as_text(call_id) or None,
        input=arguments,
        subject=subject_of(arguments),
        changes=requested_changes(name, arguments),
        model=model,
    )


def status_of(is_error: Json, details: dict[str, Json]) -> Status:
    if status := _STATUSES.get(as_text(details.get("status"))):
        return status
    code = details.get("exitCode")
    has_failed = (
        (type(code) is int and code != 0) or details.get("timedOut") is True or details.get("ok") is False
    )
    return "error" if is_error is True or has_failed else "done"


def shell_command(item: Item) -> Iterator[Event]:
    """What the user ran with `!`, or with `!!` to keep it from the model."""
    message, command = item.message, as_text(item.message.get("command"))
    marks = "!!" if message.get("excludeFromContext") else "!"
    yield Message(**item.named_place("command"), role="system", label=SHELL_COMMAND, text=marks + command)
    call = new_call(item.place(), "bash", None, {"command": command}, None)
    call.text, call.status = as_text(message.get("output")), status_of(message.get("cancelled"), message)
    yield call


def nested_calls(item: Item, model: str | None) -> Iterator[ToolCall]:
    """The calls that a tool made itself, as a script does. Pi keeps their arguments, but not their output."""
    for number, made in enumerate(
        map(as_object, as_list(as_object(item.message["nestedCalls"]).get("calls"))), 1
    ):
        name = as_text(made.get("name")) or "Tool"
        call = new_call(item.named_place(f"call-{number}"), name, None, made.get("arguments"), model)
        call.text = as_text(made.get("error"))
        call.status = _NESTED_STATUSES.get(as_text(made.get("status")), "no_result")
        call.changes = () if call.status == "error" else call.changes
        yield call
