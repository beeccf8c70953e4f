"""Reads Claude.ai's data export, in which a call and its result are blocks of the same message."""

from collections.abc import Iterator
from urllib.parse import quote

from reread.files.lines import Record
from reread.model.conversation import Copy, Metadata
from reread.model.entries import Entry, Json, Role, ToolCall
from reread.model.json_values import as_object, as_text, objects_in, pretty
from reread.model.times import parse_time
from reread.sources.base.site_export import Chat, SiteExport
from reread.sources.common.branching import Step
from reread.sources.common.records import EntryEvent, EntryMaker, content_key
from reread.sources.common.tools import Tool, ToolTable, subject_of

_ROOT = "00000000-0000-4000-8000-000000000000"
_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}
_BOOKKEEPING = ("token_budget", "flag")
_TOOLS = ToolTable(
    {
        "artifacts": Tool("edit"),
        "create_file str_replace": "edit",
        "repl bash_tool": "bash",
        "conversation_search project_knowledge_search": "search",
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

    def chat(self, fields: dict[str, Json], parts: dict[str, Record], where: str) -> Chat:
        steps = []
        occurrences: dict[str, int] = {}
        for number, part in parts.items():
            message = as_object(part.value)
            key = as_text(message.get("uuid")) or content_key(part.data, occurrences)
            # Older exports name no parents, and an unknown one stands for the message before.
            parent, at = as_text(message.get("parent_message_uuid")), parse_time(message.get("created_at"))
            entries = _entries_of(key, at, part, f"message {number} of {where}")
            steps.append(Step(key, None if parent == _ROOT else parent, entries, at))
        metadata = Metadata(
            title=as_text(fields.get("name")).strip() or None,
            started_at=parse_time(fields.get("created_at")),
            updated_at=parse_time(fields.get("updated_at")),
        )
        tip = as_text(fields.get("current_leaf_message_uuid"))
        return Chat(as_text(fields.get("uuid")), metadata, steps, tip)


def _entries_of(key: str, at: int | None, part: Record, where: str) -> list[EntryEvent]:
    message = as_object(part.value)
    role = _ROLES.get(as_text(message.get("sender")))
    if role is None:
        return [part.notice(key, "it is not a message", f"M{where[1:]}")]
    content = message.get("content") or [{"type": "text", "text": message.get("text") or ""}]
    entries: list[EntryEvent] = []
    for index, block in enumerate(map(as_object, content if isinstance(content, list) else [content])):
        kind = as_text(block.get("type"))
        make = EntryMaker(key, parse_time(block.get("start_timestamp")) or at, (part.raw,)).block(index)
        if kind in ("text", "voice_note") and isinstance(text := block.get("text"), str):
            entries += [make.message(role, text)] if text.strip() else []
        elif kind == "thinking" and isinstance(text := block.get("thinking"), str):
            entries += [make.thinking(text)] if text.strip() else []
        elif kind == "tool_use":
            entries.append(_call(block, make))
        elif kind == "tool_result":
            if not (call := _unanswered_call(entries, block)):
                entries.append(call := _call(block, make))
            call.text, call.ended_at = _output(block.get("content")), parse_time(block.get("stop_timestamp"))
            call.status = "error" if block.get("is_error") is True else "done"
        elif kind in ("text", "voice_note", "thinking", ""):
            entries.append(part.notice(make.key, where=f"A block in {where}", at=at))
        elif kind not in _BOOKKEEPING:
            entries += make.unknown(kind, block, is_block=True)
    return [*entries, *_attachments(message, EntryMaker(key, at, (part.raw,)))]


def _call(block: dict[str, Json], make: EntryMaker) -> ToolCall:
    call = _TOOLS.call(make, as_text(block.get("name")) or "Result", block.get("input"), block.get("id"))
    fields = as_object(call.input)
    # An artifact's `command` only says "create" or "update".
    main = fields.get("title") or fields.get("id") if call.name == "artifacts" else fields.get("code")
    call.subject = subject_of(as_text(main) or call.input)
    return call


def _unanswered_call(entries: list[EntryEvent], result: dict[str, Json]) -> ToolCall | None:
    """Finds the first unanswered call with the result's id or, lacking ids, its name."""
    call_id, name = as_text(result.get("tool_use_id")), result.get("name")
    for call in (each for each in entries if isinstance(each, ToolCall) and each.status == "no_result"):
        if call.call_id == call_id if call_id and call.call_id else name in (call.name, None):
            return call
    return None


def _output(content: Json) -> str:
    texts = []
    for item in content if isinstance(content, list) else [] if content is None else [content]:
        known = [as_text(as_object(item).get(name)) for name in ("title", "url", "text")]
        texts.append(item if isinstance(item, str) else "\n".join(filter(None, known)) or pretty(item))
    return "\n\n".join(texts)


def _attachments(message: dict[str, Json], make: EntryMaker) -> Iterator[Entry]:
    """Shows the text that the export has of each attached document, and names the other files."""
    shown, named = set(), []
    files = objects_in(message.get("attachments")) + objects_in(message.get("files"))
    for number, file in enumerate(files, 1):
        name = as_text(file.get("file_name"))
        if text := as_text(file.get("extracted_content")):
            shown.add(name)
            yield make.named(f"attachment-{number}").system(f"Attached: {name or 'pasted text'}", text)
        elif name and name not in shown:
            named.append(name)
    if named:
        yield make.named("files").notice(f"Attached: {', '.join(named)}")
