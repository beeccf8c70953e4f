"""Reads conversations and entries back from the JSON that `model.json_form` makes. Only listed fields are taken."""

from typing import get_args

from reread.model import limits
from reread.model.changes import FileChange
from reread.model.conversation import Metadata, Note, ParentLink
from reread.model.entries import ENTRY_TYPES, Category, Entry, Image, Json, RawRef, Status
from reread.model.json_values import as_list, as_object, as_text, first_text, from_untrusted, pretty
from reread.model.tool_views import VIEW_KEYS
from reread.model.usage import Usage, UsageCall
from reread.sources.common.records import EntryMaker
from reread.sources.common.tools import COMMON_TOOLS, subject_of

Form = dict[str, Json]
_METADATA_FIELDS = """title started_at updated_at source_version source_session_id git_branch state warmup
    redacted problems"""
_ENTRY_FIELDS = {
    "message": "role model label",
    "thinking": "model",
    "tool_call": "name input ended_at child caveat model",
    "divider": "divider reason",
    "notice": "tone record",
}


def metadata(form: Form) -> Metadata:
    source = as_text(form.get("source")) or as_text(form.get("id")).partition(":")[0] or None
    prefix = f"{source}:"
    lineage = _objects(form, "lineage") or [as_object(form.get("relationship"))]
    links = (_link(each, prefix) for each in lineage)
    aliases = (alias for alias in as_list(form.get("aliases")) if type(alias) is str)
    return from_untrusted(
        Metadata,
        form,
        _METADATA_FIELDS,
        source=source,
        project=first_text(form, "folder", "project") or None,
        repository=as_text(form.get("project")) or None,
        aliases=tuple(alias.removeprefix(prefix) for alias in aliases),
        parent_links=tuple(link for link in links if link.relation != "root"),
        notes=tuple(from_untrusted(Note, note, id=None) for note in _objects(form, "notes")),
    )


def usage(form: Json) -> Usage:
    return from_untrusted(Usage, form)


def usage_call(form: Form) -> UsageCall | None:
    return from_untrusted(UsageCall, form | {"usage": form}) if as_text(form.get("id")) else None


def entry(form: Form, raw: RawRef) -> Entry | None:
    """Returns None for an entry of an unknown kind, or with the wrong shape."""
    kind, has_sound_text = as_text(form.get("kind")), isinstance(form.get("text"), str | None)
    if kind not in ENTRY_TYPES or not has_sound_text or not as_text(form.get("key")):
        return None
    if kind == "divider" and not as_text(form.get("divider")):
        return None
    return from_untrusted(
        ENTRY_TYPES[kind],
        form,
        f"key at text parent_key {_ENTRY_FIELDS[kind]}",
        active=form.get("active") is not False,
        images=tuple(from_untrusted(Image, image, digest=None) for image in _objects(form, "images")),
        raw=(raw,),
        **_call_fields(form) if kind == "tool_call" else {},
    )


def _link(form: Form, prefix: str) -> ParentLink:
    parent = as_text(form.get("parent")).removeprefix(prefix) or None
    evidence = as_text(form.get("evidence")) or "The export says so."
    return from_untrusted(ParentLink, form | {"relation": form.get("type")}, parent=parent, evidence=evidence)


def _call_fields(form: Form) -> Form:
    """Reads the fields of a call that older or foreign exports lack, and that its name and input then suggest."""
    name, arguments, output = as_text(form.get("name")), form.get("input"), form.get("output")
    category, status, view = form.get("category"), form.get("status"), as_object(form.get("view"))
    has_view = as_text(view.get("type")) and not limits.is_nested_too_deeply(view)
    return {
        "text": as_text(output) if isinstance(output, str | None) else pretty(output),
        "category": category if category in get_args(Category) else COMMON_TOOLS[name].category,
        "status": status if status in get_args(Status) else "no_result" if output is None else "done",
        "call_id": call_id if isinstance(call_id := form.get("call_id"), str) else None,
        # Reread always writes a category, and leaves out a subject only if it is empty.
        "subject": as_text(form.get("subject")) or ("" if "category" in form else subject_of(arguments)),
        "changes": tuple(
            from_untrusted(FileChange, c, is_reversible=True) for c in _objects(form, "changes")
        ),
        "view_request": {key: view[key] for key in view if key in VIEW_KEYS}
        if has_view
        else COMMON_TOOLS.call(EntryMaker("", None, ()), name, arguments).view_request,
    }


def _objects(form: Form, name: str) -> list[Form]:
    return [item for item in as_list(form.get(name)) if isinstance(item, dict)]
