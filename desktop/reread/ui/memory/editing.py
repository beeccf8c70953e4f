"""The dialog in which a memory is written or changed."""

from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QVBoxLayout, QWidget

from reread.model.memory import CATEGORIES
from reread.ui.widgets.controls import arrange, named
from reread.ui.widgets.dialogs import Question, finished, typed_text

_HOLDS = {
    "profile": "who you are",
    "preferences": "tastes and habits",
    "entities": "people, projects and things",
    "patterns": "procedures to reuse",
    "events": "what happened or was decided",
    "cases": "a problem and its fix",
}


async def ask_for_memory(parent: QWidget, heading: str, text: str, category: str) -> tuple[str, str] | None:
    body, editor, choice = (
        QWidget(),
        named(QPlainTextEdit(tabChangesFocus=True), "Memory"),
        named(QComboBox(), "Category"),
    )
    editor.setObjectName("boxed")
    editor.setPlainText(text)
    for name, (kind, _) in CATEGORIES.items():
        choice.addItem(f"{name.capitalize()} ({kind}): {_HOLDS[name]}", name)
    if category not in CATEGORIES:
        choice.addItem(category, category)
    choice.setCurrentIndex(choice.findData(category))
    arrange(QVBoxLayout(body), editor, choice, spacing=10)
    dialog = Question(parent, heading, "Knowledge fades slowly, and experience sooner.", ["Save"], body=body)
    editor.textChanged.connect(lambda: dialog.buttons["Save"].setEnabled(bool(editor.toPlainText().strip())))
    editor.setFocus()
    return (typed_text(editor), choice.currentData()) if await finished(dialog) else None
