"""Turns Claude Code's system lines, and the attachments that report trouble, into entries."""

from reread.model.entries import COMPACTION, Divider, Json, Message, Notice, RawRef
from reread.model.events import Event
from reread.model.json_values import as_object, as_text
from reread.model.terminal_codes import without_terminal_codes
from reread.sources.claude_code import prompts
from reread.sources.claude_code.record_types import QUIET_ATTACHMENTS, QUIET_SYSTEM_LINES
from reread.sources.unknown import unknown_record

_SYSTEM_LABELS = {
    "away_summary": "Recap",
    **dict.fromkeys(("", "local_command", "informational", "notification", "permission_retry"), "System"),
    **dict.fromkeys(("bridge_status", "scheduled_task_fire", "model_refusal_fallback"), "System"),
    **dict.fromkeys(("model_fallback", "model_consent_fallback", "permission_denied"), "System"),
}
_REFUSALS = ("api_refusal", "model_refusal_no_fallback")
_HOOK_ERRORS = ("hook_non_blocking_error", "hook_blocking_error", "hook_error_during_execution")


def system_events(line: dict[str, Json], key: str, at: int | None, raw: tuple[RawRef, ...]) -> list[Event]:
    subtype = as_text(line.get("subtype"))
    if subtype in QUIET_SYSTEM_LINES:
        return []
    if subtype == "compact_boundary":
        reason = as_text(as_object(line.get("compactMetadata")).get("trigger")) or None
        return [Divider(key=key, at=at, raw=raw, divider=COMPACTION, reason=reason)]
    if subtype in ("api_error", "error", "api_retry"):
        cause = _cause(line.get("error")) or as_text(line.get("content"))
        return [Notice(key=key, at=at, raw=raw, tone="error", text=f"API error: {cause}".removesuffix(": "))]
    if subtype in _REFUSALS:
        cause = as_text(line.get("apiRefusalExplanation")) or as_text(line.get("content"))
        return [Notice(key=key, at=at, raw=raw, tone="error", text=f"Refused: {cause}".removesuffix(": "))]
    if subtype not in _SYSTEM_LABELS:
        return [*unknown_record(subtype, line, key=key, at=at, raw=raw)]
    label, text = prompts.classify(without_terminal_codes(as_text(line.get("content"))), {})
    if line.get("level") == "error" and text:
        return [Notice(key=key, at=at, raw=raw, tone="error", text=text)]
    label = label or _SYSTEM_LABELS[subtype]
    return [Message(key=key, at=at, text=text, raw=raw, role="system", label=label)] if text else []


def attachment_events(
    attachment: dict[str, Json], key: str, at: int | None, raw: tuple[RawRef, ...]
) -> list[Event]:
    kind, hook = as_text(attachment.get("type")), as_text(attachment.get("hookName"))
    if kind in QUIET_ATTACHMENTS:
        return []
    values = [attachment.get(name) for name in ("content", "message", "stderr", "stdout", "blockingError")]
    said = next(filter(None, (as_text(as_object(each).get("blockingError", each)) for each in values)), "")
    if kind in _HOOK_ERRORS:
        return [Notice(key=key, at=at, raw=raw, tone="error", text=f"Hook {hook} failed. {said}".strip())]
    if kind in ("hook_system_message", "hook_stopped_continuation"):
        return [Notice(key=key, at=at, raw=raw, text=f"Hook {hook}: {said}".strip())]
    if kind == "max_turns_reached":
        return [Notice(key=key, at=at, raw=raw, tone="error", text="Stopped at the limit on turns.")]
    return [*unknown_record(kind, attachment, key=key, at=at, raw=raw)]


def _cause(error: Json) -> str:
    """The API's own message may lie two errors deep."""
    outer = as_object(error)
    inner = as_object(outer.get("error"))
    messages = (error, outer.get("formatted"), outer.get("message"), inner.get("message"))
    deepest = as_text(as_object(inner.get("error")).get("message"))
    return next(filter(None, map(as_text, messages)), "") or deepest or str(outer.get("status") or "")
