"""Preferences > Redaction: the user's own words and patterns, which every redaction removes."""

from functools import partial

from PySide6.QtWidgets import QLabel, QPlainTextEdit
from shiboken6 import isValid

from reread.features import redaction
from reread.features.export import PATTERNS, WORDS
from reread.model.errors import RereadError
from reread.ui.preferences_tab import PreferencesTab
from reread.ui.widgets.controls import label, text_editor, typed_text

_BOXES = {
    WORDS: ("Words", "Names and terms to remove in any letter case, one to a line."),
    PATTERNS: ("Patterns", "Regular expressions in RE2 syntax, one to a line, such as ACME-\\d{6}."),
}


class RedactionTab(PreferencesTab):
    title = "Redaction"

    async def fill(self) -> None:
        for name, (heading, advice) in _BOXES.items():
            lines = await self.app.tasks.read(partial(self.app.history.settings.get, name))
            box, fault = text_editor(heading, "\n".join(lines or ())), label(style="bad", size=12, wraps=True)
            box.setMaximumHeight(110)
            box.textChanged.connect(partial(self._edited, name, box, fault))
            self.add_heading(heading)
            self.explain(advice)
            self.column.addWidget(box)
            self.column.addWidget(fault)
            if lines and name == PATTERNS:
                fault.setText(await self.app.tasks.read(partial(_fault_in, lines)))

    def _edited(self, name: str, box: QPlainTextEdit, fault: QLabel) -> None:
        self.app.tasks.start(self._save(name, box, fault))

    async def _save(self, name: str, box: QPlainTextEdit, fault: QLabel) -> None:
        """Saves the lines, even a faulty pattern, so that an export refuses it rather than passes over it."""
        lines = [line.strip() for line in typed_text(box).split("\n") if line.strip()]

        def save() -> str:
            self.app.history.settings.put(name, lines)
            return _fault_in(lines) if name == PATTERNS else ""

        words = await self.app.tasks.write(save)
        if isValid(fault):
            fault.setText(words)


def _fault_in(patterns: list[str]) -> str:
    try:
        redaction.Scanner(patterns=patterns)
    except RereadError as error:
        return f"{error} Redacted exports and the MCP server refuse to work until it is mended."
    return ""
