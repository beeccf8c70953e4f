"""Tracks which messages are in the conversation while Gemini CLI changes what it tells the model.

It drops notices, failed turns and compressed history by itself, copies messages under new ids, and shortens
output. All that stays as it was. Other dropped messages, such as those rewound, are branches left behind.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise, takewhile

from reread.model.entries import Json
from reread.model.json_values import as_list, as_object, as_text, objects_in, pretty
from reread.sources.common.branching import START
from reread.sources.gemini.messages import StoredMessage, is_summary
from reread.sources.gemini.parts import calls_in, parts_of, text_in
from reread.sources.gemini.tools import is_shortened, output_of


class Timeline:
    def __init__(self, messages: Mapping[str, object]) -> None:
        """`messages` are all that the log has had so far, by id."""
        self._messages = messages
        # The ids of the messages in the conversation, in order.
        self.live: dict[str, None] = dict.fromkeys(messages)
        # For each message that only repeats others, the last of those.
        self.originals: dict[str, str] = {}
        # The live messages that the model is no longer told of.
        self._forgotten: set[str] = set()
        # For each dropped message, the one that stood before it.
        self._dropped: dict[str, str] = {}

    def parents(self) -> dict[str, str]:
        return self._dropped | self._live_parents()

    def add(self, name: str) -> None:
        if name not in self.originals:
            self.live[name] = None
            self._forgotten.discard(name)

    def rewind(self, target: str, *, is_automatic: bool) -> None:
        """Drops that message and all later ones; an unknown id drops all."""
        target = self.originals.get(target, target)
        kept = [*takewhile(target.__ne__, self.live)] if target in self.live else []
        if is_automatic and target in self.live:
            self.keep((name for name in kept if name not in self._forgotten), is_automatic=True)
        else:
            self._set_live(kept)

    def rearrange(self, removed: Iterable[str], moved: Iterable[str], *, is_automatic: bool) -> None:
        """Drops the `removed` messages, and puts the `moved` ones at the end, in that order."""
        gone, last = self._resolved(removed), self._resolved(moved)
        if gone or last:
            order = [*(name for name in self.live if name not in last and name not in self._forgotten), *last]
            self.keep((name for name in order if name not in gone), is_automatic=is_automatic)

    def keep(self, names: Iterable[str], *, is_automatic: bool) -> None:
        """Takes in that the model is now told of these messages only, in this order."""
        told, said = self._resolved(names), self._prompts_and_replies()
        before = [name for name in said if name not in self._forgotten]
        removed = [name for name in before if name not in told]
        added = _written_after(removed[-1], {name: said[name] for name in before}) if removed else {}
        earlier = {name: said[name].value for name in before if name not in added}
        copies = find_copies(earlier, {name: each.value for name, each in added.items()}) if added else {}
        gone = set(removed)
        copies = {name: originals for name, originals in copies.items() if not gone.isdisjoint(originals)}
        copied = {original for originals in copies.values() for original in originals}
        new = [each for name, each in added.items() if name not in copies]
        is_compression = any(each.is_summary or is_summary(_text_of(each)) for each in new)
        is_rollback = is_automatic and removed == before[-len(removed) :]
        dropped = set() if is_compression or is_rollback else gone - copied
        left = {name for name in dropped if not _is_context(said[name])}
        staying = [name for name in self.live if name not in left and name not in copies]
        self.originals |= {name: originals[-1] for name, originals in copies.items()}
        self._forgotten |= {name for name in staying if name not in told and name not in copied}
        if not (is_compression or self.originals):
            # The messages that the model is told of may change places among themselves. A copy's place
            # is not its original's, so once there are copies the order of writing holds.
            order = iter(told)
            staying = [next(order) if name in told else name for name in staying]
        self._set_live(staying)

    def _resolved(self, names: Iterable[str]) -> dict[str, None]:
        """Returns the live messages with these ids, a copy standing for its original."""
        originals = (self.originals.get(name, name) for name in names)
        return dict.fromkeys(name for name in originals if name in self.live)

    def _prompts_and_replies(self) -> dict[str, StoredMessage]:
        """Returns the live messages, without notices."""
        stored = {name: each for name in self.live if isinstance(each := self._messages[name], StoredMessage)}
        return {name: each for name, each in stored.items() if each.value.get("type") in ("user", "gemini")}

    def _live_parents(self) -> dict[str, str]:
        return {name: before for before, name in pairwise([START, *self.live])}

    def _set_live(self, names: Iterable[str]) -> None:
        kept = dict.fromkeys(names)
        self._dropped |= {name: before for name, before in self._live_parents().items() if name not in kept}
        self.live = kept


def _written_after(last_removed: str, said: dict[str, StoredMessage]) -> dict[str, StoredMessage]:
    """Returns the messages at the end that Gemini CLI may have written in place of those that it removed."""
    ending = takewhile(lambda key: key != last_removed and not is_generated(said[key].value), reversed(said))
    return {name: said[name] for name in reversed([*ending])}


def _text_of(stored: StoredMessage) -> str:
    return text_in(parts_of(stored.value.get("content")))


def _is_context(stored: StoredMessage) -> bool:
    """Tells whether Gemini CLI leaves the message out whenever it rebuilds its history from the log."""
    return _text_of(stored).startswith(("<session_context>", "<hook_context>", "/", "?"))


def is_generated(message: dict[str, Json]) -> bool:
    """Tells whether this is a reply that came from a model, and so is no copy."""
    return message.get("type") == "gemini" and bool(message.get("model") or message.get("tokens"))


def find_copies(earlier: dict[str, Json], later: dict[str, Json]) -> dict[str, list[str]]:
    """Returns, for each later message that only repeats earlier ones, their ids. A copy may join several."""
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
    """Returns the message with the update's content and results, except where those are shortened."""
    results = {as_text(call.get("id")): call for call in objects_in(update.get("toolCalls"))}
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
    """Returns the message as a new list of all messages has it, without losing its calls or their output."""
    if len(as_list(again.get("toolCalls"))) > len(as_list(message.get("toolCalls"))):
        return again
    stated = {as_text(call.get("id")): call for call in objects_in(again.get("toolCalls"))}
    calls = [
        stated.get(as_text(call.get("id")), call) | ({"result": call["result"]} if "result" in call else {})
        for call in map(as_object, amended(message, again)["toolCalls"])
    ]
    return message | again | {"toolCalls": calls}


def answered(message: dict[str, Json], responses: list[dict[str, Json]]) -> dict[str, Json] | None:
    """Returns the message with these results given to its calls that have none, or None if there are no such calls."""
    calls, has_changed = calls_in(message), False
    if not responses or all(call.get("result") for call in calls):
        return None
    waiting = [as_object(part["functionResponse"]) for part in responses]
    for index, call in enumerate(calls):
        field = "id" if call.get("id") else "name"
        response = next((each for each in waiting if each.get(field) == call.get(field)), None)
        is_open = not call.get("result") and call.get("status") not in ("success", "error", "cancelled")
        if response and is_open:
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
    """Yields what a copy has in common with its original: each text without its blanks, and each call."""
    kind, parts = message.get("type"), parts_of(message.get("content"))
    if kind in ("user", "gemini"):
        texts = [text_in([part]) for part in parts] if kind == "user" else [text_in(parts)]
        yield from (f"{kind}:{words}" for text in texts if (words := "".join(text.split())))
        yield from (f"{call.get('name')}:{pretty(call.get('args'))}" for call in calls_in(message))
