"""Spells conversations and entries as JSON, for exports and the command line. Keys here are never renamed."""

from dataclasses import asdict
from operator import itemgetter

from msgspec import structs

from reread.model.changes import FileChange
from reread.model.conversation import Conversation, Note, ParentLink
from reread.model.entries import Divider, Entry, Image, Json, Message, Notice, Thinking, ToolCall
from reread.model.times import iso
from reread.model.tool_views import view_json
from reread.model.usage import PRICE_DETAILS, UsageCall

EXPORT_FORMAT = "reread.conversation"
EXPORT_VERSION = 1
_has_value = itemgetter(1)


def conversation_json(conversation: Conversation) -> dict[str, Json]:
    copy, metadata = conversation.copy, conversation.copy.metadata
    return {
        "id": conversation.id,
        "native_id": copy.native_id,
        "source": copy.source,
        "title": conversation.title,
        "project": conversation.project,
        "folder": metadata.project,
        "started_at": iso(copy.started_at),
        "updated_at": iso(copy.updated_at),
        "relationship": {"type": conversation.relation, "parent": conversation.parent_id},
        "lineage": [_parent_link_json(link) for link in conversation.parent_links],
        "usage": asdict(conversation.usage),
        "aliases": [f"{copy.source}:{alias}" for alias in metadata.aliases],
        "source_version": metadata.source_version,
        "source_session_id": metadata.source_session_id,
        "git_branch": metadata.git_branch,
        "state": metadata.state,
        "warmup": metadata.warmup,
        "message_count": copy.message_count,
        "reset_count": copy.reset_count,
        "problems": list(copy.problems),
        "redacted": metadata.redacted,
    }


def subagents_json(conversation: Conversation) -> dict[str, Json]:
    """Returns the totals over subagents. An export has none, since its subagents stand beside their caller."""
    totals = conversation.subagents
    # A cost that only some of them record is no total.
    unknown_cost = {"cost_usd": None} if totals and totals.lacks_cost else {}
    usage = asdict(conversation.usage_with_subagents) | unknown_cost
    return {"subagent_count": totals.count if totals else 0, "usage_with_subagents": usage}


def note_json(note: Note) -> dict[str, Json]:
    return {"after_key": note.after_key, "kind": note.kind, "text": note.text, "at": iso(note.at)}


def usage_call_json(call: UsageCall) -> dict[str, Json]:
    details = {name: value for name in PRICE_DETAILS if (value := getattr(call, name))}
    return {"id": call.id, "model": call.model, "at": iso(call.at), **structs.asdict(call.usage), **details}


def entry_json(entry: Entry, seq: int) -> dict[str, Json]:
    """Spells an entry, which must be whole: uncut, and with its images' data."""
    form: dict[str, Json] = {
        "seq": seq,
        "key": entry.key,
        "kind": entry.kind,
        "at": iso(entry.at),
        "active": entry.active,
    }
    optional: dict[str, Json]
    match entry:
        case Message():
            form |= {"role": entry.role, "text": entry.text}
            optional = {"model": entry.model, "label": entry.label}
        case Thinking():
            form["text"] = entry.text
            optional = {"model": entry.model}
        case ToolCall():
            form |= {
                "name": entry.name,
                "call_id": entry.call_id,
                "input": {} if entry.input is None else entry.input,
                "output": None if entry.status == "no_result" and not entry.text else entry.text,
                "status": entry.status,
                "category": entry.category,
                "view": view_json(entry),
            }
            optional = {
                "subject": entry.subject,
                "ended_at": iso(entry.ended_at),
                "changes": entry.changes and [*map(_change_json, entry.changes)],
                "child": entry.child,
                "caveat": entry.caveat,
                "model": entry.model,
            }
        case Divider():
            form["divider"] = entry.divider
            optional = {"reason": entry.reason, "text": entry.text}
        case Notice():
            form |= {"text": entry.text, "tone": entry.tone}
            optional = {"record": entry.record}
    optional["parent_key"] = entry.parent_key
    optional["images"] = entry.images and [*map(_image_json, entry.images)]
    form.update(filter(_has_value, optional.items()))
    return form


def _parent_link_json(link: ParentLink) -> dict[str, Json]:
    fields = asdict(link)
    return {"type": fields.pop("relation")} | fields


def _change_json(change: FileChange) -> dict[str, Json]:
    hunks = [{"old_start": h.old_start, "new_start": h.new_start, "lines": [*h.lines]} for h in change.hunks]
    form = {"path": change.path, "kind": change.kind, "hunks": hunks}
    return form | {"previous_path": change.previous_path} if change.previous_path else form


def _image_json(image: Image) -> dict[str, Json]:
    return {"media_type": image.media_type, "data": image.data, "url": image.url}
