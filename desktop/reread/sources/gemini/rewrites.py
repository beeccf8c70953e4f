"""Sees through what Gemini CLI does to its history to save room: copies under new ids, and shortened output."""

from collections import defaultdict
from collections.abc import Iterator

from reread.model.entries import Json
from reread.model.json_values import as_list, as_object, as_text, pretty
from reread.sources.gemini.parts import calls_in, parts_of, text_in
from reread.sources.gemini.tools import is_shortened, output_of

Messages = dict[str, dict[str, Json]]


def is_generated(message: dict[str, Json]) -> bool:
    """True for a reply that came from a model, and so is no copy."""
    return message.get("type") == "gemini" and bool(message.get("model") or message.get("tokens"))


def find_copies(earlier: Messages, later: Messages) -> dict[str, list[str]]:
    """For each later message that only repeats earlier ones, their ids. A copy may join several."""
    owners: dict[str, list[str]] = defaultdict(list)
    for name, message in earlier.items():
        for piece in _pieces(message):
            owners[piece].append(name)
    copies = {}
    # From the end, since it is the latest messages that a compression keeps.
    for name, message in reversed(later.items()):
        pieces = [*dict.fromkeys(_pieces(message))]
        if pieces and all(owners[piece] for piece in pieces):
            copies[name] = [owners[piece].pop() for piece in pieces]
    return copies


def amended(message: dict[str, Json], update: dict[str, Json]) -> dict[str, Json]:
    """The message with the update's content and results, except where those are shortened."""
    results = {as_text(call.get("id")): call for call in map(as_object, as_list(update.get("toolCalls")))}
    calls = [
        _fuller(call, results.get(as_text(call.get("id")), {})) if isinstance(call, dict) else call
        for call in as_list(message.get("toolCalls"))
    ]
    content = update.get("content", message.get("content"))
    # An empty message is filled with this, as the API refuses it otherwise.
    if text_in(parts_of(content)) == "Please continue.":
        content = message.get("content")
    return message | {"content": content, "toolCalls": calls}


def restated(message: dict[str, Json], again: dict[str, Json]) -> dict[str, Json]:
    """The message as a new list of all messages has it, without losing its calls or their output."""
    if len(as_list(again.get("toolCalls"))) > len(as_list(message.get("toolCalls"))):
        return again
    stated = {as_text(call.get("id")): call for call in map(as_object, as_list(again.get("toolCalls")))}
    calls = [
        stated.get(as_text(call.get("id")), call) | ({"result": call["result"]} if "result" in call else {})
        for call in map(as_object, amended(message, again)["toolCalls"])
    ]
    return message | again | {"toolCalls": calls}


def answered(message: dict[str, Json], responses: list[dict[str, Json]]) -> dict[str, Json] | None:
    """The message with these results given to its calls that have none; None if there are no such calls."""
    calls, has_changed = calls_in(message), False
    if all(call.get("result") for call in calls):
        return None
    waiting = [as_object(part["functionResponse"]) for part in responses]
    for index, call in enumerate(calls):
        field = "id" if call.get("id") else "name"
        response = next((each for each in waiting if each.get(field) == call.get(field)), None)
        if (
            response
            and not call.get("result")
            and call.get("status") not in ("success", "error", "cancelled")
        ):
            waiting.remove(response)
            calls[index] = call | {"status": "success", "result": [{"functionResponse": response}]}
            has_changed = True
    return message | {"toolCalls": calls} if has_changed else None


def _fuller(call: dict[str, Json], update: dict[str, Json]) -> dict[str, Json]:
    if "result" not in update:
        return call
    changed = call | {"result": update["result"]}
    before, after = output_of(call), output_of(changed)
    return call if before and (is_shortened(after) or len(after) < len(before)) else changed


def _pieces(message: dict[str, Json]) -> Iterator[str]:
    """What a copy has in common with its original: each text without its blanks, and each call."""
    kind, parts = message.get("type"), parts_of(message.get("content"))
    if kind in ("user", "gemini"):
        texts = [text_in([part]) for part in parts] if kind == "user" else [text_in(parts)]
        yield from (f"{kind}:{words}" for text in texts if (words := "".join(text.split())))
        yield from (f"{call.get('name')}:{pretty(call.get('args'))}" for call in calls_in(message))
