"""The inverse of `model.json_form`. A value from a later release gives way to the plainest known one."""

from typing import TypeVar, get_args

from reread.model.changes import ChangeKind, FileChange, Hunk
from reread.model.conversation import Metadata, Note, NoteKind, ParentLink, RelationType, State
from reread.model.entries import (
    Category,
    Divider,
    Entry,
    Image,
    Json,
    Message,
    Notice,
    RawRef,
    Role,
    Status,
    Thinking,
    Tone,
    ToolCall,
)
from reread.model.json_values import as_cost, as_count, as_list, as_object, as_text, pretty
from reread.model.limits import is_nested_too_deeply
from reread.model.times import parse_time
from reread.model.tool_views import VIEW_KEYS
from reread.model.usage import Usage, UsageCall
from reread.sources.common.tools import COMMON_TOOLS, subject_of

Form = dict[str, Json]
_Choice = TypeVar("_Choice", bound=str)
_ROLES: tuple[Role, ...] = get_args(Role)
_STATUSES: tuple[Status, ...] = get_args(Status)
_CATEGORIES: tuple[Category, ...] = get_args(Category)
_TONES: tuple[Tone, ...] = get_args(Tone)
_CHANGE_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)
_RELATIONS: tuple[RelationType, ...] = get_args(RelationType)
_STATES: tuple[State, ...] = get_args(State)
_NOTE_KINDS: tuple[NoteKind, ...] = get_args(NoteKind)


def metadata(form: Form) -> Metadata:
    source = _text(form, "source") or as_text(form.get("id")).partition(":")[0] or None
    prefix = f"{source}:"
    parent_links = (
        _parent_link(parent_link, prefix)
        for parent_link in _forms(form, "lineage") or [as_object(form.get("relationship"))]
    )
    return Metadata(
        source=source,
        title=_text(form, "title"),
        project=_text(form, "folder") or _text(form, "project"),
        repository=_text(form, "project"),
        aliases=tuple(alias.removeprefix(prefix) for alias in _texts(form, "aliases")),
        parent_links=tuple(parent_link for parent_link in parent_links if parent_link.relation != "root"),
        started_at=parse_time(form.get("started_at")),
        updated_at=parse_time(form.get("updated_at")),
        source_version=_text(form, "source_version"),
        source_session_id=_text(form, "source_session_id"),
        git_branch=_text(form, "git_branch"),
        state=_one_of(form.get("state"), _STATES, "live"),
        warmup=form.get("warmup") is True,
        redacted=form.get("redacted") is True,
        notes=tuple(_note(note) for note in _forms(form, "notes")),
        problems=_texts(form, "problems"),
    )


def usage(form: Form) -> Usage:
    return Usage(
        as_count(form.get("input_tokens")),
        as_count(form.get("output_tokens")),
        as_count(form.get("cache_read_tokens")),
        as_count(form.get("cache_write_tokens")),
        as_cost(form.get("cost_usd")),
    )


def usage_call(form: Form) -> UsageCall | None:
    if not (call_id := _text(form, "id")):
        return None
    return UsageCall(
        call_id,
        _text(form, "model"),
        parse_time(form.get("at")),
        usage(form),
        as_count(form.get("cache_write_1h_tokens")),
        as_count(form.get("web_searches")),
        form.get("is_fast") is True,
    )


def entry(form: Form, raw: RawRef) -> Entry | None:
    """None for an unknown kind or the wrong shape."""
    key, text = _text(form, "key"), form.get("text")
    if not key or not (text is None or isinstance(text, str)):
        return None
    common: Form = {
        "key": key,
        "at": parse_time(form.get("at")),
        "text": text or "",
        "active": form.get("active") is not False,
        "parent_key": _text(form, "parent_key"),
        "images": tuple(_image(image) for image in _forms(form, "images")),
        "raw": (raw,),
    }
    match form.get("kind"):
        case Message.kind:
            role = _one_of(form.get("role"), _ROLES, "system")
            return Message(role=role, model=_text(form, "model"), label=_text(form, "label"), **common)
        case Thinking.kind:
            return Thinking(model=_text(form, "model"), **common)
        case ToolCall.kind:
            return _tool_call(form, common)
        case Divider.kind if divider := _text(form, "divider"):
            return Divider(divider=divider, reason=_text(form, "reason"), **common)
        case Notice.kind:
            return Notice(
                tone=_one_of(form.get("tone"), _TONES, "info"), record=_text(form, "record"), **common
            )
    return None


def _parent_link(form: Form, prefix: str) -> ParentLink:
    return ParentLink(
        _one_of(form.get("type"), _RELATIONS, "root"),
        as_text(form.get("parent")).removeprefix(prefix) or None,
        as_text(form.get("evidence")) or "The export says so.",
        _text(form, "from_key"),
        _text(form, "copied_through"),
    )


def _tool_call(form: Form, common: Form) -> ToolCall:
    name, arguments, output = as_text(form.get("name")), form.get("input"), form.get("output")
    common["text"] = as_text(output) if output is None or isinstance(output, str) else pretty(output)
    return ToolCall(
        name=name,
        category=_one_of(form.get("category"), _CATEGORIES, COMMON_TOOLS[name].category),
        call_id=form["call_id"] if isinstance(form.get("call_id"), str) else None,
        input=arguments,
        # Reread always writes a category, and leaves out a subject only if it is empty.
        subject=as_text(form.get("subject")) or ("" if "category" in form else subject_of(arguments)),
        status=_one_of(form.get("status"), _STATUSES, "no_result" if output is None else "done"),
        ended_at=parse_time(form.get("ended_at")),
        changes=tuple(_change(change) for change in _forms(form, "changes")),
        child=_text(form, "child"),
        caveat=_text(form, "caveat"),
        view_request=_view(form, name),
        model=_text(form, "model"),
        **common,
    )


def _view(form: Form, name: str) -> Form | None:
    """An export that was written before calls had views gets those that the tools' names suggest."""
    if (
        isinstance(view := form.get("view"), dict)
        and as_text(view.get("type"))
        and not is_nested_too_deeply(view)
    ):
        return {name: view[name] for name in view if name in VIEW_KEYS}
    return COMMON_TOOLS.call(name, form.get("input"), key="").view_request


def _change(form: Form) -> FileChange:
    hunks = tuple(
        Hunk(as_count(hunk.get("old_start")), as_count(hunk.get("new_start")), _texts(hunk, "lines"))
        for hunk in _forms(form, "hunks")
    )
    kind = _one_of(form.get("kind"), _CHANGE_KINDS, "edit")
    return FileChange(as_text(form.get("path")), kind, hunks, _text(form, "previous_path"))


def _image(form: Form) -> Image:
    return Image(as_text(form.get("media_type")), data=_text(form, "data"), url=_text(form, "url"))


def _note(form: Form) -> Note:
    kind = _one_of(form.get("kind"), _NOTE_KINDS, "note")
    return Note(_text(form, "after_key"), kind, as_text(form.get("text")), parse_time(form.get("at")))


def _one_of(value: Json, choices: tuple[_Choice, ...], otherwise: _Choice) -> _Choice:
    return choices[choices.index(value)] if value in choices else otherwise


def _text(form: Form, name: str) -> str | None:
    return as_text(form.get(name)) or None


def _texts(form: Form, name: str) -> tuple[str, ...]:
    return tuple(item for item in as_list(form.get(name)) if isinstance(item, str))


def _forms(form: Form, name: str) -> list[Form]:
    return [item for item in as_list(form.get(name)) if isinstance(item, dict)]
