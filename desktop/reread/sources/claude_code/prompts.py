"""Tells what a person typed from what Claude Code sent in their name."""

import re

COMMAND = "Command"
_LABELS = {
    "<command-name>": COMMAND,
    "<command-message>": COMMAND,
    "<local-command-caveat>": "Context",
    "<local-command-": "Command output",
    "<bash-input>": "Shell command",
    "<bash-stdout>": "Shell output",
    "<bash-stderr>": "Shell output",
    "[Request interrupted by user": "Interrupted",
    "<task-notification>": "Background task",
}
_STARTS = tuple(_LABELS)
_INJECTED_SPANS = ("system-reminder", "ide_opened_file", "ide_selection")
_WRAPPER = re.compile(r"</?(?:local-command-\w+|bash-input|bash-stdout|bash-stderr)>")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def classify(text: str) -> tuple[str | None, str]:
    """A label, None for a typed prompt, and the text to show."""
    text = _without_injected_spans(text).strip()
    if not text.startswith(_STARTS):
        return None, text
    label = next(label for start, label in _LABELS.items() if text.startswith(start))
    if label == COMMAND:
        name = _inside(text, "command-name") or _inside(text, "command-message")
        return label, f"{name} {_inside(text, 'command-args')}".strip()
    return label, without_colour_codes(_WRAPPER.sub("\n", text)).strip()


def without_colour_codes(text: str) -> str:
    return _COLOUR_CODE.sub("", text)


def _without_injected_spans(text: str) -> str:
    for tag in _INJECTED_SPANS if "</" in text else ():
        first, *pieces = text.split(f"<{tag}>")
        kept = [first]
        for piece in pieces:
            _, closed, after = piece.partition(f"</{tag}>")
            kept.append(after if closed else f"<{tag}>{piece}")
        text = "".join(kept)
    return text


def _inside(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
