"""Turns each transcript row that says anything into an entry, with its file changes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from reread.files.json_stream import Part
from reread.model import limits
from reread.model.changes import ChangeKind, ExactTexts, FileChange, Hunk, diff_hunks, texts_of_hunks
from reread.model.entries import (
    ATTACHED_SELECTION,
    HAND_OFF,
    Entry,
    Json,
    Message,
    Notice,
    Role,
    Status,
    Thinking,
    ToolCall,
    block_key,
)
from reread.model.events import UnknownType
from reread.model.json_values import as_count, as_list, as_object, as_text
from reread.model.times import parse_time
from reread.model.tree import hash_name
from reread.sources.common.records import unknown_type
from reread.sources.common.tools import CHECKLIST, OTHER, PLAN, QUESTION, WEB, Tool, view_result
from reread.sources.neverwrite.folder import is_row
from reread.sources.neverwrite.places import Vault

Row = dict[str, Json]
_ENCODED_MENTION = re.compile(r"\[(@📁|@📄|@|📎)\|([^\[\]\n]*)\]")
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}
# A call's arguments are not stored, so its title and target stand in for them.
_TOOLS = {
    "read": Tool("read", "read", {"path": ("target",)}),
    **dict.fromkeys(("edit", "delete", "move"), Tool("edit", "edit", {"path": ("target",)})),
    "search": Tool("search", "search", {"query": ("title",), "path": ("target",)}),
    "execute": Tool("run", "command", {"command": ("title",)}),
    "fetch": Tool("web", "web", {"url": ("target",)}),
    "plan": CHECKLIST,
    "question": QUESTION,
    "open URL": WEB,
}
_STATUSES: dict[str, Status] = {
    "pending": "pending",
    "responding": "pending",
    "in_progress": "running",
    "completed": "done",
    "resolved": "done",
    "failed": "error",
    "error": "error",
    "cancelled": "skipped",
}
_ANSWERS: dict[str, Status] = {"decline": "denied", "cancel": "skipped", "skip": "skipped"}
# A row of any other kind is drawn as text, as NeverWrite does.
_OTHER_KINDS = ("text", "thinking", "status", "error")
_STEP_MARKS = {"completed": "[x]", "in_progress": "[~]"}
_KINDS: dict[str, ChangeKind] = {"add": "create", "delete": "delete", "move": "move"}
_SIGNS = {"add": "+", "remove": "-"}
_NO_CONTENT = "[file deleted]"


@dataclass(slots=True)
class RowReader:
    """`model` and `keys` are checkpoint state."""

    vault: Vault
    # Only a prompt names the model of its turn.
    model: str | None = None
    # Hashes of the keys given out so far.
    keys: set[int] = field(default_factory=set)

    def events(self, part: Part, where: str) -> Iterator[Entry | UnknownType]:
        if entry := self._entry(part, where):
            yield entry
        if not part.damage and is_row(part.value) and part.value["kind"] not in (*_CARDS, *_OTHER_KINDS):
            yield unknown_type(part.value["kind"])

    def _entry(self, part: Part, where: str) -> Entry | None:
        row = part.value
        if part.damage or not is_row(row):
            key = self._key(as_text(as_object(row).get("id")) or f"damaged:{part.raw.digest:016x}")
            return part.notice(key, where, "it is not a message")
        # A request gains this prefix when its chat is reopened, and the key must not change then.
        key = self._key(row["id"].removeprefix("restored:") or "row")
        if limits.is_nested_too_deeply(row):
            return part.notice(key, where, limits.NESTED_TOO_DEEPLY)
        self.model = as_text(as_object(row.get("turn_provenance")).get("model_id")) or self.model
        common: Row = {"key": key, "at": parse_time(row.get("timestamp")), "raw": (part.raw,)}
        kind, meta = row["kind"], as_object(row.get("meta"))
        if kind in _CARDS:
            child = as_text(as_object(row.get("tool_action")).get("session_id")) or None
            card = _CARDS[kind](row, meta)
            return ToolCall(changes=changes_of(row), child=child, model=self.model, **card, **common)
        if kind == "status" and meta.get("status_event") == "turn_started":
            return Notice(**common)
        if kind in ("status", "error"):
            failed = kind == "error" or meta.get("status") == "failed" or meta.get("emphasis") == "error"
            text = ": ".join(dict.fromkeys(filter(None, (as_text(row.get("title")), row["content"]))))
            return Notice(text=text, tone="error" if failed else "info", **common)
        if kind == "thinking":
            return (
                Thinking(text=row["content"], model=self.model, **common) if row["content"].strip() else None
            )
        return self._message(row, common)

    def _message(self, row: Row, common: Row) -> Message | None:
        role, text = _ROLES.get(row["role"], "system"), row["content"]
        label = row["role"] if row["role"] != role else None
        if role == "user":
            text = _ENCODED_MENTION.sub(_decoded_mention, text)
            if "Saved transcript:" in text and "New user message:" in text:
                role, label = "system", HAND_OFF
            elif "<attached_selection" in text:
                role, label = "system", ATTACHED_SELECTION
        attachments = [as_object(attachment) for attachment in as_list(row.get("attachments"))]
        images = tuple(filter(None, map(self.vault.pasted_image, attachments)))
        text = "\n\n".join(filter(str.strip, (text, *(_attachment_line(item, text) for item in attachments))))
        if not text and not images:
            return None
        model = self.model if role == "assistant" else None
        return Message(role=role, text=text, label=label, images=images, model=model, **common)

    def _key(self, row_id: str) -> str:
        repeat = 0
        while (digest := hash_name(key := block_key(row_id, repeat))) in self.keys:
            repeat += 1
        self.keys.add(digest)
        return key


def _decoded_mention(match: re.Match[str]) -> str:
    return f"[{match[1]}{'' if match[1] == '@' else ' '}{unquote(match[2])}]"


def _attachment_line(attachment: Row, text: str) -> str:
    """Names an attachment that the text does not mention."""
    name = as_text(attachment.get("label")) or as_text(attachment.get("fileName"))
    if spoken := as_text(attachment.get("transcription")):
        return f"[📎 {name}] {spoken}"
    return f"[📎 {name}]" if name and f"{name}]" not in text else ""


def _card(
    row: Row, name: str, subject: str, arguments: Row, status: Status, text: str, tool: Tool | None = None
) -> Row:
    tool = tool or _TOOLS.get(name, OTHER)
    return {
        "name": name,
        "category": tool.category,
        "view_request": tool.request(arguments),
        "call_id": row["id"].removeprefix("restored:").split(":", 1)[-1],
        "input": {name: value for name, value in arguments.items() if value},
        "subject": subject,
        "status": status,
        "text": text,
    }


def _status(stored: Json) -> Status:
    return _STATUSES.get(as_text(stored), "no_result")


def _tool(row: Row, meta: Row) -> Row:
    name, title, target = as_text(meta.get("tool")), as_text(row.get("title")), as_text(meta.get("target"))
    tool = OTHER if name == "plan" else _TOOLS.get(name, OTHER)
    subject = (target or title) if tool.category in ("read", "edit") else (title or target)
    output, status = "" if row["content"] == title else row["content"], _status(meta.get("status"))
    name = name if name not in ("", "other") else "tool"
    return _card(row, name, subject, {"title": title, "target": target}, status, output, tool)


def _plan(row: Row, _meta: Row) -> Row:
    steps = [as_object(step) for step in as_list(row.get("plan_entries"))]
    detail = as_text(row.get("plan_detail"))
    lines = [f"{_STEP_MARKS.get(as_text(s.get('status')), '[ ]')} {as_text(s.get('content'))}" for s in steps]
    text = "\n\n".join(filter(None, (detail, "\n".join(lines)))) if steps else row["content"]
    done = sum(step.get("status") == "completed" for step in steps)
    subject = f"{done} of {len(steps)} steps done" if steps else ""
    # A plan without steps is prose.
    card = _card(row, "plan", subject, {"detail": detail, "steps": steps}, "done", text)
    return card if steps else card | {"view_request": PLAN.request(text)}


def _permission(row: Row, meta: Row) -> Row:
    options = [as_object(option) for option in as_list(row.get("permission_options"))]
    answer = as_text(meta.get("resolved_option"))
    chosen = next((option for option in options if option.get("option_id") == answer), {})
    is_refused = (as_text(chosen.get("kind")) or answer).startswith("reject")
    status = "denied" if is_refused else _status(meta.get("status"))
    arguments = {"request": row["content"], "target": meta.get("target"), "options": options}
    answer, labels = as_text(chosen.get("name")) or answer, [option.get("name") for option in options]
    return _card(row, "permission", row["content"], arguments, status, answer) | {
        "view_request": QUESTION.request({"questions": [{"question": row["content"], "options": labels}]}),
        "view_result": view_result(answers=[answer] if answer else None),
    }


def _request(row: Row, meta: Row, name: str, arguments: Row) -> Row:
    action = as_text(meta.get("action"))
    status = (
        "skipped" if meta.get("expiredAfterRestore") else _ANSWERS.get(action, _status(meta.get("status")))
    )
    return _card(row, name, row["content"], arguments, status, action)


def _question(row: Row, meta: Row) -> Row:
    return _request(row, meta, "question", {"questions": row.get("user_input_questions") or row["content"]})


def _url_request(row: Row, meta: Row) -> Row:
    url = row.get("url_elicitation_url") or row["content"]
    return _request(row, meta, "open URL", {"url": url})


def _generated_image(row: Row, meta: Row) -> Row:
    """The picture lies outside the vault, so it is named but not opened."""
    prompt, error = as_text(meta.get("revised_prompt")), as_text(meta.get("error"))
    arguments = {"prompt": prompt, "path": meta.get("image_path")}
    status = "error" if error else _status(meta.get("image_status"))
    return _card(row, "generate image", prompt, arguments, status, error or row["content"])


_CARDS: dict[str, Callable[[Row, Row], Row]] = {
    "tool": _tool,
    "plan": _plan,
    "permission": _permission,
    "user_input_request": _question,
    "url_elicitation_request": _url_request,
    "image": _generated_image,
}


def changes_of(row: dict[str, Json]) -> tuple[FileChange, ...]:
    return tuple(map(_change, _diffs(row)))


def exact_texts(change: FileChange, row: Json) -> ExactTexts:
    diff = next((diff for diff in _diffs(as_object(row)) if _change(diff) == change), {})
    old, new = (
        text if isinstance(text := diff.get(name), str) else None for name in ("old_text", "new_text")
    )
    if change.kind == "create":
        return ExactTexts(after=new)
    if change.kind == "delete":
        return ExactTexts(before=old)
    if old is None or new is None or old == new:
        return texts_of_hunks(change)
    return ExactTexts(old, new, may_be_partial=True)


def _diffs(row: dict[str, Json]) -> list[dict[str, Json]]:
    diffs = as_list(row.get("review_diffs")) or as_list(row.get("diffs"))
    return [diff for diff in diffs if as_text(as_object(diff).get("path"))]


def _change(diff: dict[str, Json]) -> FileChange:
    kind = _KINDS.get(as_text(diff.get("kind")), "edit")
    hunks = tuple(_stored_hunk(as_object(hunk)) for hunk in as_list(diff.get("hunks"))) or _hunks(diff, kind)
    has_earlier = (
        kind in ("create", "move")
        or diff.get("old_text") not in (None, _NO_CONTENT)
        or bool(diff.get("hunks"))
    )
    is_reversible = has_earlier and diff.get("reversible") is not False and diff.get("is_text") is not False
    return FileChange(diff["path"], kind, hunks, as_text(diff.get("previous_path")) or None, is_reversible)


def _stored_hunk(hunk: dict[str, Json]) -> Hunk:
    lines = [as_object(line) for line in as_list(hunk.get("lines"))]
    signed = tuple(_SIGNS.get(as_text(line.get("type")), " ") + as_text(line.get("text")) for line in lines)
    return Hunk(as_count(hunk.get("old_start")), as_count(hunk.get("new_start")), signed)


def _hunks(diff: dict[str, Json], kind: ChangeKind) -> tuple[Hunk, ...]:
    stored, new = diff.get("old_text"), as_text(diff.get("new_text"))
    old = "" if stored == _NO_CONTENT else as_text(stored)
    if kind in ("create", "delete"):
        return diff_hunks(old, new, numbered=True)
    if not old and (stored != "" or diff.get("reversible") is False):
        # The earlier text is unknown, so no line of the new one can be called added.
        added = diff_hunks("", new, numbered=False)
        return tuple(Hunk(None, None, tuple(" " + line[1:] for line in hunk.lines)) for hunk in added)
    # The two texts may be fragments, whose line numbers would be false.
    return diff_hunks(old, new, numbered=False) if diff.get("new_text") is not None else ()
