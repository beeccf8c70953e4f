"""Turns one node of a ChatGPT conversation into entries."""

import re
from dataclasses import replace

from reread.files.lines import Record
from reread.model.entries import Image, Json, ToolCall
from reread.model.json_values import as_list, as_object, as_text, dig, json_in, objects_in, pretty
from reread.model.times import parse_time
from reread.sources.common.records import EntryEvent, EntryMaker, Images, unknown_type
from reread.sources.common.tools import OTHER, Tool, ToolTable, subject_of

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
        "python python_user_visible container": "bash",
        "browser web": "web_search",
        "file_search myfiles_browser": "search",
        "canmore": Tool("edit"),
    }
)
_MARK = re.compile("( ?)(\ue200([^\ue200\ue201]*)\ue201)|[\ue203\ue204\ue206]")
_SEPARATOR = "\ue202"
# These stand for sources and pictures, which the export does not hold.
_WORDLESS = ("cite", "filecite", "memcite", "i", "image_group", "navlist", "filenavlist")


def entries_of(key: str, part: Record, where: str) -> list[EntryEvent]:
    """Turns one node into entries. A tool's message gives a card of its own, which is later joined with its call's."""
    if isinstance(part.value, dict) and part.value.get("message") is None:
        return []
    message = as_object(dig(part.value, "message"))
    role, content = dig(message, "author", "role"), message.get("content")
    if role not in ("user", "assistant", "system", "tool") or not isinstance(content, dict):
        return [part.notice(key, "it is not a message", where)]
    kind, metadata = as_text(content.get("content_type")), as_object(message.get("metadata"))
    text, images = _text_and_images(content)
    make = EntryMaker(key, parse_time(message.get("create_time")), (part.raw,))
    recipient = as_text(message.get("recipient")) or "all"
    extras = [*_report(metadata, make), *[unknown_type(kind)] * (kind not in _CONTENT_TYPES)]
    if role == "tool":
        return [_result(message, make, pretty(content) if text is None else text, images), *extras]
    if metadata.get("is_visually_hidden_from_conversation") is True:
        return [*_report(metadata, make)]
    if kind not in _CONTENT_TYPES and text is None:
        return make.unknown(kind, content, is_block=True)
    if kind in _CONTEXTS:
        label, names = _CONTEXTS[kind]
        text = _paragraphs([content.get(name) for name in names])
        return [make.system(label, text)] if text else []
    if text is None:
        return [part.notice(key, where=where, at=make.at)]
    make.model = as_text(metadata.get("model_slug")) or None
    if role == "assistant" and recipient != "all":
        return [_call(make, recipient, text)]
    entries: list[EntryEvent] = []
    if kind in _FAILURES:
        entries.append(make.notice(text, "error"))
    elif kind in _THINKING and text:
        entries.append(make.thinking(text))
    elif (role == "system" or metadata.get("is_user_system_message")) and text:
        entries.append(make.system("System", text))
    elif role == "user" and (text or images):
        quoted = "".join(f"> {line}\n" for line in as_text(metadata.get("targeted_reply")).splitlines())
        entries.append(make.prompt(f"{quoted}\n{text}" if quoted else text, images))
    elif text or images:
        entries.append(make.message("assistant", _without_marks(text, metadata), images))
    attached = (as_text(item.get("name")) for item in objects_in(metadata.get("attachments")))
    if listed := ", ".join(filter(None, attached)):
        entries.append(make.block(1).notice(f"Attached: {listed}"))
    return entries + extras


def _call(make: EntryMaker, name: str, sent: str) -> ToolCall:
    # A tool is sent either JSON or plain code.
    arguments, tool = json_in(sent, sent, opening="{"), _tool(name)
    searches = [each.get("q") for each in objects_in(dig(arguments, "search_query"))]
    queries = ", ".join(filter(None, map(as_text, searches + as_list(dig(arguments, "queries")))))
    call = _TOOLS.call(make, name, arguments, tool=tool)
    call.subject = subject_of(queries or as_text(dig(arguments, "name")) or arguments)
    call.view_request = tool.request({"query": queries} if queries else arguments)
    return call


def _result(message: dict[str, Json], make: EntryMaker, text: str, images: Images) -> ToolCall:
    name = as_text(dig(message, "author", "name")) or "Result"
    run = dig(message, "metadata", "aggregate_result")
    groups = objects_in(dig(message, "metadata", "search_result_groups"))
    hits = [hit for group in groups for hit in objects_in(group.get("entries"))]
    listed = ["\n".join(as_text(hit.get(field)) for field in ("title", "url", "snippet")) for hit in hits]
    plots = (as_text(output.get("image_url")) for output in objects_in(dig(run, "messages")))
    has_failed = dig(message, "content", "content_type") in _FAILURES or dig(run, "status") in _FAILURES
    card = ToolCall(key=make.key, at=make.at, raw=make.raw, name=name, category=_tool(name).category)
    card.text, card.status = text or _paragraphs(listed), "error" if has_failed else "done"
    card.images = (*images, *(Image(url=url) for url in plots if url))
    return card


def _report(metadata: dict[str, Json], make: EntryMaker) -> list[EntryEvent]:
    """Takes the report of a deep research from the state of the widget that shows it."""
    state = dig(metadata, "chatgpt_sdk", "widget_state")
    report = as_object(dig(json_in(state, state), "report_message"))
    if not (report and (text := _text_and_images(as_object(report.get("content")))[0])):
        return []
    # Keyed by its own id, so that it shows once where several nodes hold the widget.
    make = replace(make, key=f"report:{as_text(report.get('id')) or make.key}")
    return [make.message("assistant", _without_marks(text, as_object(report.get("metadata"))))]


def _text_and_images(content: dict[str, Json]) -> tuple[str | None, Images]:
    """Reads a message's content. The text is None if it has no field that is known to hold any."""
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


def _without_marks(text: str, metadata: dict[str, Json]) -> str:
    """Replaces the site's private marks for links, citations and widgets by the words that they stand for."""
    references = objects_in(metadata.get("content_references"))
    alternatives = {as_text(each.get("matched_text")): as_text(each.get("alt")) for each in references}

    def replacement(match: re.Match[str]) -> str:
        kind, *fields = (match[3] or "").split(_SEPARATOR)
        words = "" if kind in _WORDLESS else _words_in(kind, fields) or alternatives.get(match[2] or "-")
        return f"{match[1]}{words}" if words else ""

    # Looking for the marks alone is many times quicker than trying the pattern at every character.
    return _MARK.sub(replacement, text) if any(mark in text for mark in "\ue200\ue203\ue204\ue206") else text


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
