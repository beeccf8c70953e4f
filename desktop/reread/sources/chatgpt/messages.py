"""Turns one node of a ChatGPT conversation into entries."""

import re
from dataclasses import replace

from reread.files.json_stream import Part
from reread.model.entries import Image, Json, Message, Notice, Thinking, ToolCall, block_key
from reread.model.json_values import as_list, as_object, as_text, json_in, pretty
from reread.model.times import parse_time
from reread.sources.common.branching import StepEvent
from reread.sources.common.records import unknown_record, unknown_type
from reread.sources.common.tools import OTHER, RUN, SEARCH, WEB, Tool, ToolTable, subject_of

_CONTENT_TYPES = (
    *("text", "multimodal_text", "code", "execution_output", "citable_code_output", "computer_output"),
    *("thoughts", "reasoning_recap", "system_error", "user_editable_context", "model_editable_context"),
    *("tether_quote", "tether_browsing_display", "tether_browsing_code", "sonic_webpage", ""),
)
_THINKING = ("thoughts", "reasoning_recap")
# What the site puts before the model, with the fields that hold it.
_CONTEXTS = {
    "user_editable_context": ("Custom instructions", ("user_profile", "user_instructions")),
    "model_editable_context": ("Memory", ("model_set_context",)),
}
_TEXT_FIELDS = ("text", "content", "result", "summary", "output_str")
_FAILURES = ("system_error", "failed_with_in_kernel_exception", "failed")
# By the part of a tool's name before the dot.
_TOOLS = ToolTable(
    {
        "python python_user_visible container": RUN,
        "browser web": WEB,
        "file_search myfiles_browser": SEARCH,
        "canmore": Tool("edit"),
    }
)
_MARK = re.compile("( ?)(\ue200([^\ue200\ue201]*)\ue201)|[\ue203\ue204\ue206]")
_SEPARATOR = "\ue202"
# These stand for sources and pictures, which the export does not hold.
_WORDLESS = ("cite", "filecite", "memcite", "i", "image_group", "navlist", "filenavlist")


def role_of(message: dict[str, Json]) -> str:
    return as_text(as_object(message.get("author")).get("role"))


def entries_of(key: str, part: Part, where: str) -> list[StepEvent]:
    """A tool's message gives a card of its own, which is later joined with its call's."""
    if isinstance(part.value, dict) and part.value.get("message") is None:
        return []
    message = as_object(as_object(part.value).get("message"))
    role, content = role_of(message), message.get("content")
    if role not in ("user", "assistant", "system", "tool") or not isinstance(content, dict):
        return [part.notice(key, where, "it is not a message")]
    kind, metadata = as_text(content.get("content_type")), as_object(message.get("metadata"))
    text, images = _said(content)
    is_known = kind in _CONTENT_TYPES
    model = as_text(metadata.get("model_slug")) or None
    place: dict[str, Json] = {"key": key, "at": parse_time(message.get("create_time")), "raw": (part.raw,)}
    recipient = as_text(message.get("recipient")) or "all"
    if role == "tool":
        name = as_text(as_object(message.get("author")).get("name")) or "Result"
        has_failed = (
            kind in _FAILURES or as_object(metadata.get("aggregate_result")).get("status") in _FAILURES
        )
        output = pretty(content) if text is None else text or _search_results(metadata)
        images += _plots(metadata)
        result = ToolCall(**place, name=name, category=_tool(name).category, text=output, images=images)
        result = replace(result, status="error" if has_failed else "done")
        return [result, *_report(metadata, place), *[unknown_type(kind)] * (not is_known)]
    if metadata.get("is_visually_hidden_from_conversation") is True:
        return [*_report(metadata, place)]
    if not is_known and text is None:
        return [*unknown_record(kind, content, **place, is_block=True)]
    if kind in _CONTEXTS:
        label, names = _CONTEXTS[kind]
        text = _paragraphs([content.get(name) for name in names])
        return [Message(**place, role="system", label=label, text=text)] if text else []
    if text is None:
        return [replace(part.notice(key, where, "it has the wrong shape"), at=place["at"])]
    if role == "assistant" and recipient != "all":
        # A tool is sent either JSON or plain code.
        arguments = json_in(text, text, opening="{")
        tool, queries = _tool(recipient), _queries(as_object(arguments))
        subject = subject_of(queries or as_text(as_object(arguments).get("name")) or arguments)
        request = tool.request({"query": queries} if queries else arguments)
        return [
            _TOOLS.call(
                recipient, arguments, tool, **place, model=model, subject=subject, view_request=request
            )
        ]
    entries: list[StepEvent] = []
    if kind in _FAILURES:
        entries.append(Notice(**place, tone="error", text=text))
    elif kind in _THINKING and text:
        entries.append(Thinking(**place, text=text, model=model))
    elif (role == "system" or metadata.get("is_user_system_message")) and text:
        entries.append(Message(**place, role="system", label="System", text=text))
    elif role == "user" and (text or images):
        quoted = "".join(f"> {line}\n" for line in as_text(metadata.get("targeted_reply")).splitlines())
        entries.append(
            Message(**place, role="user", text=f"{quoted}\n{text}" if quoted else text, images=images)
        )
    elif text or images:
        text = resolved(text, metadata)
        entries.append(Message(**place, role="assistant", text=text, images=images, model=model))
    attached = (as_text(as_object(item).get("name")) for item in as_list(metadata.get("attachments")))
    if listed := ", ".join(filter(None, attached)):
        entries.append(replace(Notice(**place, text=f"Attached: {listed}"), key=block_key(key, 1)))
    return [*entries, *_report(metadata, place), *[unknown_type(kind)] * (not is_known)]


def _report(metadata: dict[str, Json], place: dict[str, Json]) -> list[Message]:
    """Deep research keeps its report in the state of the widget that shows it."""
    state = as_object(metadata.get("chatgpt_sdk")).get("widget_state")
    report = as_object(as_object(json_in(state, state)).get("report_message"))
    if not (text := _said(as_object(report.get("content")))[0]):
        return []
    # Keyed by its own id, so that it shows once where several nodes hold the widget.
    key = f"report:{as_text(report.get('id')) or place['key']}"
    text = resolved(text, as_object(report.get("metadata")))
    return [Message(key=key, at=place["at"], raw=place["raw"], role="assistant", text=text)]


def _search_results(metadata: dict[str, Json]) -> str:
    groups = map(as_object, as_list(metadata.get("search_result_groups")))
    hits = [as_object(hit) for group in groups for hit in as_list(group.get("entries"))]
    return _paragraphs(
        ["\n".join(as_text(hit.get(name)) for name in ("title", "url", "snippet")) for hit in hits]
    )


def _plots(metadata: dict[str, Json]) -> tuple[Image, ...]:
    outputs = map(as_object, as_list(as_object(metadata.get("aggregate_result")).get("messages")))
    return tuple(Image(url=url) for output in outputs if (url := as_text(output.get("image_url"))))


def _said(content: dict[str, Json]) -> tuple[str | None, tuple[Image, ...]]:
    """The text is None if the content has no field that is known to hold any."""
    if isinstance(thoughts := content.get("thoughts"), list):
        pairs = [(as_text(each.get("summary")), each.get("content")) for each in map(as_object, thoughts)]
        return _paragraphs([text for title, body in pairs for text in (title and f"**{title}**", body)]), ()
    if not isinstance(parts := content.get("parts"), list):
        texts = [content[name] for name in _TEXT_FIELDS if isinstance(content.get(name), str)]
        return _paragraphs(texts) if texts else None, ()
    texts, images = [], []
    for part in parts:
        kind = as_text(as_object(part).get("content_type"))
        if kind == "image_asset_pointer":
            images.append(Image(url=as_text(part.get("asset_pointer"))))
        elif not isinstance(part, dict):
            texts.append(part)
        # Sound and video come with a transcription, which is shown in their place.
        elif not kind.endswith("asset_pointer"):
            texts.append(part["text"] if isinstance(part.get("text"), str) else pretty(part))
    return _paragraphs(texts), tuple(images)


def _paragraphs(texts: list[Json]) -> str:
    return "\n\n".join(text for text in texts if as_text(text).strip())


def _tool(name: str) -> Tool:
    return _TOOLS.own.get(name.partition(".")[0], OTHER)


def _queries(arguments: dict[str, Json]) -> str:
    searches = [as_object(each).get("q") for each in as_list(arguments.get("search_query"))]
    return ", ".join(filter(None, map(as_text, searches + as_list(arguments.get("queries")))))


def resolved(text: str, metadata: dict[str, Json]) -> str:
    references = map(as_object, as_list(metadata.get("content_references")))
    alternatives = {as_text(each.get("matched_text")): as_text(each.get("alt")) for each in references}

    def replacement(match: re.Match[str]) -> str:
        kind, *fields = (match[3] or "").split(_SEPARATOR)
        words = "" if kind in _WORDLESS else _words_in(kind, fields) or alternatives.get(match[2] or "-")
        return f"{match[1]}{words}" if words else ""

    return _MARK.sub(replacement, text)


def _words_in(kind: str, fields: list[str]) -> str:
    first, *rest = fields or [""]
    if kind in ("url", "link", "link_title", "video"):
        return f"[{first}]({rest[0]})" if rest and rest[0].startswith(("https://", "http://")) else first
    value = json_in(first)
    # A named thing is its kind or reference, and then its name.
    things = as_list(as_object(value).get("selections")) or [value]
    names = [as_text(thing[1]) for thing in map(as_list, things) if len(thing) > 1]
    widgets = [as_text(as_object(widget).get("content")) for widget in as_object(value).values()]
    return ", ".join(filter(None, names + widgets))
