"""Rebuilds a session from its entries, as the file that OpenCode's own import command takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import orjson

from reread.model.conversation import Copy
from reread.model.entries import SHELL_COMMAND, Divider, Entry, Json, Message, Notice, Thinking, ToolCall
from reread.model.json_values import as_count, as_object
from reread.model.usage import Usage, UsageCall
from reread.sources.source import ImportFile

# The provider is not kept, so OpenCode's window carries on with the default model.
_PROVIDER = "restored"
_AGENT = "build"
_REPLIES = ("assistant", Thinking.kind, ToolCall.kind)


@dataclass
class _Group:
    """Holds the entries that become one message."""

    id: str
    at: int
    is_reply: bool
    entries: list[Entry] = field(default_factory=list)
    model: str = "unknown"
    usage: Usage = field(default_factory=Usage)


def import_file(copy: Copy, entries: Sequence[Entry], calls: Sequence[UsageCall]) -> ImportFile:
    """Writes the file for the version of OpenCode that last wrote the session. Entries keep their keys."""
    said = [entry for entry in entries if entry.active and not isinstance(entry, Notice)]
    groups = _grouped(said, copy.started_at or 0)
    _share_usage(groups, calls)
    info: dict[str, Json] = {
        "id": copy.native_id,
        "projectID": "global",
        "title": copy.title,
        "time": {"created": copy.started_at or 0, "updated": copy.updated_at or 0},
    }
    if copy.metadata.parent_links and copy.metadata.parent_links[0].relation == "subagent":
        info["parentID"] = copy.metadata.parent_links[0].parent
    messages: list[Json]
    if is_typed := any(entry.key.startswith("msg_") for entry in said):
        info |= _spent(copy.usage) | {"location": {"directory": copy.metadata.project or "/"}}
        messages = [_typed_message(group) for group in groups]
    else:
        info |= {"slug": "restored", "version": copy.metadata.source_version or "1.0.0"}
        messages = _old_messages(copy, groups)
    command = ("opencode", "session", "import") if is_typed else ("opencode", "import")
    return ImportFile(orjson.dumps({"info": info, "messages": messages}), command)


def _grouped(entries: Sequence[Entry], at: int) -> list[_Group]:
    groups: list[_Group] = []
    for entry in entries:
        name, _, suffix = entry.key.partition("#")
        last, at = groups[-1] if groups else None, max(at, entry.at or 0)
        is_reply = getattr(entry, "role", entry.kind) in _REPLIES or getattr(entry, "label", "") == "Summary"
        # OpenCode 1's keys do not name the message, which ends with its calls.
        has_ended = last and type(last.entries[-1]) is ToolCall and type(entry) is not ToolCall
        goes_on = last and last.is_reply and is_reply and not has_ended
        if not (last and (last.id == name or (goes_on and not suffix and not name.startswith("msg_")))):
            groups.append(_Group(f"msg_{name.partition('_')[2]}", at, is_reply))
        groups[-1].entries.append(entry)
        groups[-1].model = getattr(entry, "model", None) or groups[-1].model
    return groups


def _share_usage(groups: list[_Group], calls: Sequence[UsageCall]) -> None:
    replies = [group for group in groups if group.is_reply]
    for call in calls if replies else ():
        reply = next((group for group in replies if group.at >= (call.at or 0)), replies[-1])
        reply.usage = reply.usage.plus(call.usage)


def _spent(usage: Usage) -> dict[str, Json]:
    cache = {"read": usage.cache_read_tokens or 0, "write": usage.cache_write_tokens or 0}
    counts = {"input": usage.input_tokens or 0, "output": usage.output_tokens or 0, "reasoning": 0}
    return {"cost": usage.cost_usd or 0, "tokens": counts | {"cache": cache}}


def _typed_message(group: _Group) -> dict[str, Json]:
    first, last = group.entries[0], group.entries[-1]
    message: dict[str, Json] = {"id": group.id, "time": {"created": group.at, "completed": group.at}}
    if group.is_reply:
        content: list[Json] = []
        for entry in group.entries:
            # Empty blocks were not kept, but they count in the keys.
            index = as_count(entry.key.partition("#")[2]) or 0
            content += [{"type": "reasoning", "text": ""}] * (index - len(content))
            content.append(_typed_block(entry, group.at))
        message |= _spent(group.usage) | {"type": "assistant", "agent": _AGENT}
        return message | {"model": {"id": group.model, "providerID": _PROVIDER}, "content": content}
    if isinstance(first, Divider):
        message |= {"type": "compaction", "status": "completed"}
        return message | {"reason": "manual", "summary": first.text}
    if isinstance(last, ToolCall):
        output = {"output": last.text, "cursor": len(last.text), "size": len(last.text), "truncated": False}
        ending = {"status": "exited", "exit": int(last.status != "done"), "output": output}
        return message | ending | {"type": "shell", "shellID": f"sh_{group.id}", "command": first.text[1:]}
    if last is not first:
        return message | {"type": "skill", "skill": first.text[1:], "name": first.text[1:], "text": last.text}
    if not (isinstance(first, Message) and first.starts_turn):
        return message | {"type": "synthetic", "text": first.text}
    images = (image for image in first.images if image.data)
    files = [{"data": image.data, "mime": image.media_type, "source": {"type": "inline"}} for image in images]
    return message | {"type": "user", "text": first.text, "files": files}


def _typed_block(entry: Entry, at: int) -> dict[str, Json]:
    if not isinstance(entry, ToolCall):
        return {"type": "reasoning" if isinstance(entry, Thinking) else "text", "text": entry.text}
    state: dict[str, Json] = {"input": as_object(entry.input), "metadata": {"sessionID": entry.child}}
    if entry.status == "done":
        files = [{"type": "file", "uri": url, "mime": mime} for url, mime in _pictures(entry)]
        state |= {"status": "completed", "content": [{"type": "text", "text": entry.text}, *files]}
    else:
        state |= {"status": "error", "error": {"type": "tool.execution", "message": entry.text}}
    call_id, time = entry.call_id or entry.key, {"created": entry.at or at}
    return {"type": "tool", "id": call_id, "name": entry.name, "state": state, "time": time}


def _old_messages(copy: Copy, groups: list[_Group]) -> list[Json]:
    messages, prompt, folder = [], groups[0].id if groups else "", copy.metadata.project or "/"
    for group in groups:
        info: dict[str, Json] = {"id": group.id, "sessionID": copy.native_id, "agent": _AGENT}
        model, first = {"providerID": _PROVIDER, "modelID": group.model}, group.entries[0]
        if group.is_reply:
            info |= model | _spent(group.usage) | {"role": "assistant", "parentID": prompt, "mode": _AGENT}
            info["time"] = {"created": group.at, "completed": group.at}
            info |= {"path": {"cwd": folder, "root": folder}, "finish": "stop"}
            info["summary"] = any(getattr(entry, "label", None) == "Summary" for entry in group.entries)
        else:
            info |= {"role": "user", "model": model, "time": {"created": group.at}}
            prompt = group.id
        parts = [_old_part(entry, group) | {"id": entry.key} for entry in group.entries]
        parts += [
            {"id": f"{first.key}_{number}", "type": "file", "url": url, "mime": mime}
            for number, (url, mime) in enumerate([] if group.is_reply else _pictures(first))
        ]
        owners = {"sessionID": copy.native_id, "messageID": group.id}
        messages.append({"info": info, "parts": [part | owners for part in parts]})
    return messages


def _old_part(entry: Entry, group: _Group) -> dict[str, Json]:
    time = {"start": entry.at or group.at, "end": entry.at or group.at}
    if isinstance(entry, Divider):
        return {"type": "compaction", "auto": entry.reason == "auto"}
    if isinstance(entry, Thinking):
        return {"type": "reasoning", "text": entry.text, "time": time}
    if not isinstance(entry, ToolCall):
        is_injected = isinstance(entry, Message) and entry.label in ("Context", SHELL_COMMAND)
        return {"type": "text", "text": entry.text, "synthetic": is_injected}
    state: Json = {"input": as_object(entry.input), "time": time, "metadata": {"sessionId": entry.child}}
    if entry.status == "done":
        state |= {"status": "completed", "output": entry.text, "title": entry.subject}
    else:
        state |= {"status": "error", "error": entry.text}
    return {"type": "tool", "tool": entry.name, "callID": entry.call_id or entry.key, "state": state}


def _pictures(entry: Entry) -> list[tuple[str, str]]:
    """Returns the data URL and media type of each of an entry's images."""
    images = (image for image in entry.images if image.data)
    return [(f"data:{image.media_type};base64,{image.data}", image.media_type) for image in images]
