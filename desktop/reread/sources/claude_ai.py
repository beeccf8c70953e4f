"""Reads Claude.ai's data export, in which a call and its result are blocks of the same message."""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

from reread.files.json_stream import Part
from reread.model.conversation import Copy, Metadata
from reread.model.entries import Entry, Json, Message, Notice, Role, Thinking, ToolCall, block_key
from reread.model.json_values import as_list, as_object, as_text, pretty
from reread.model.times import parse_time
from reread.sources.base.site_export import Chat, SiteExport
from reread.sources.common.branching import Step, StepEvent
from reread.sources.common.records import content_key, unknown_record
from reread.sources.common.tools import EDIT, RUN, SEARCH, Tool, ToolTable, subject_of

_ROOT = "00000000-0000-4000-8000-000000000000"
_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}
_BOOKKEEPING = ("token_budget", "flag")
_TOOLS = ToolTable(
    {
        "artifacts": Tool("edit"),
        "create_file str_replace": EDIT,
        "repl bash_tool": RUN,
        "conversation_search project_knowledge_search": SEARCH,
    }
)


class ClaudeAi(SiteExport):
    name = "claude-ai"
    label = "Claude.ai"
    colour = "#b5835a"
    lists = ("chat_messages",)
    messages_bracket = b"["
    signatures = ({"uuid"}, {"name", "created_at"})

    def web_address(self, copy: Copy) -> str:
        return f"https://claude.ai/chat/{quote(copy.native_id, safe='')}"

    def chat(self, fields: dict[str, Json], parts: dict[str, Part], where: str) -> Chat:
        steps = []
        occurrences: dict[str, int] = {}
        for number, part in parts.items():
            message = as_object(part.value)
            key = as_text(message.get("uuid")) or content_key(part.data, occurrences)
            # Older exports name no parents, and an unknown one stands for the message before.
            parent, at = as_text(message.get("parent_message_uuid")), parse_time(message.get("created_at"))
            entries = _entries_of(key, at, part, f"message {number} of {where}")
            steps.append(Step.of(key, None if parent == _ROOT else parent, entries, at))
        metadata = Metadata(
            title=as_text(fields.get("name")).strip() or None,
            started_at=parse_time(fields.get("created_at")),
            updated_at=parse_time(fields.get("updated_at")),
        )
        return Chat(
            as_text(fields.get("uuid")), metadata, steps, as_text(fields.get("current_leaf_message_uuid"))
        )


def _entries_of(key: str, at: int | None, part: Part, where: str) -> list[StepEvent]:
    message = as_object(part.value)
    role = _ROLES.get(as_text(message.get("sender")))
    if role is None:
        return [part.notice(key, f"M{where[1:]}", "it is not a message")]
    content = message.get("content") or [{"type": "text", "text": message.get("text") or ""}]
    entries: list[StepEvent] = []
    for index, block in enumerate(map(as_object, content if isinstance(content, list) else [content])):
        kind, started_at = as_text(block.get("type")), parse_time(block.get("start_timestamp")) or at
        place: dict[str, Json] = {"key": block_key(key, index), "at": started_at, "raw": (part.raw,)}
        if kind in ("text", "voice_note") and isinstance(text := block.get("text"), str):
            entries += [Message(**place, role=role, text=text)] if text.strip() else []
        elif kind == "thinking" and isinstance(text := block.get("thinking"), str):
            entries += [Thinking(**place, text=text)] if text.strip() else []
        elif kind == "tool_use":
            entries.append(_call(block, place))
        elif kind == "tool_result":
            _answer(entries, block, place)
        elif kind in ("text", "voice_note", "thinking", ""):
            notice = part.notice(place["key"], f"A block in {where}", "it has the wrong shape")
            entries.append(replace(notice, at=at))
        elif kind not in _BOOKKEEPING:
            entries += unknown_record(kind, block, **place, is_block=True)
    return [*entries, *_attachments(key, message, {"at": at, "raw": (part.raw,)})]


def _call(block: dict[str, Json], place: dict[str, Json]) -> ToolCall:
    name, arguments = as_text(block.get("name")) or "Result", block.get("input")
    fields = as_object(arguments)
    # An artifact's `command` only says "create" or "update".
    main = fields.get("title") or fields.get("id") if name == "artifacts" else fields.get("code")
    call_id, subject = as_text(block.get("id")) or None, subject_of(as_text(main) or arguments)
    return _TOOLS.call(name, arguments, **place, call_id=call_id, subject=subject)


def _answer(entries: list[StepEvent], block: dict[str, Json], place: dict[str, Json]) -> None:
    """Gives the result to the first unanswered call with its id or, lacking ids, its name."""
    call_id, name = as_text(block.get("tool_use_id")), block.get("name")
    result: dict[str, Json] = {
        "text": _output(block.get("content")),
        "status": "error" if block.get("is_error") is True else "done",
        "ended_at": parse_time(block.get("stop_timestamp")),
    }
    for index, call in enumerate(entries):
        if not isinstance(call, ToolCall) or call.status != "no_result":
            continue
        if call.call_id == call_id if call_id and call.call_id else name in (call.name, None):
            entries[index] = replace(call, **result)
            return
    entries.append(replace(_call(block, place), **result))


def _output(content: Json) -> str:
    texts = []
    for item in content if isinstance(content, list) else [] if content is None else [content]:
        known = [as_text(as_object(item).get(name)) for name in ("title", "url", "text")]
        texts.append(item if isinstance(item, str) else "\n".join(filter(None, known)) or pretty(item))
    return "\n\n".join(texts)


def _attachments(key: str, message: dict[str, Json], place: dict[str, Json]) -> Iterator[Entry]:
    """The export has the text that was drawn from a document, and only the names of other files."""
    shown, named = set(), []
    files = [*as_list(message.get("attachments")), *as_list(message.get("files"))]
    for number, file in enumerate(map(as_object, files), 1):
        name = as_text(file.get("file_name"))
        if text := as_text(file.get("extracted_content")):
            shown.add(name)
            label = f"Attached: {name or 'pasted text'}"
            yield Message(**place, key=f"{key}#attachment-{number}", role="system", label=label, text=text)
        elif name and name not in shown:
            named.append(name)
    if named:
        yield Notice(**place, key=f"{key}#files", text=f"Attached: {', '.join(named)}")
