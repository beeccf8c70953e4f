"""Asks the user for a memory's text, and imports memories from a store."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QWidget

from reread.features import memory
from reread.model.memory import CATEGORIES
from reread.ui.app_state import AppState
from reread.ui.formatting import paragraphs
from reread.ui.widgets.controls import named, text_editor, typed_text
from reread.ui.widgets.dialogs import Question, ask, choose_to_open, tell
from reread.ui.widgets.layout import vbox

_MOST_PROBLEMS = 8
_FOLDER, _FILE, _USUAL = "A folder…", "An export or backup…", "The usual store"
_HOLDS = {
    "profile": "who you are",
    "preferences": "tastes and habits",
    "entities": "people, projects and things",
    "patterns": "procedures to reuse",
    "events": "what happened or was decided",
    "cases": "a problem and its fix",
}


async def ask_for_memory(parent: QWidget, heading: str, text: str, category: str) -> tuple[str, str] | None:
    """Gives the text and the category, or None for Cancel."""
    body, editor, choice = QWidget(), text_editor("Memory", text), named(QComboBox(), "Category")
    for name, (kind, _) in CATEGORIES.items():
        choice.addItem(f"{name.capitalize()} ({kind}): {_HOLDS[name]}", name)
    if category not in CATEGORIES:
        choice.addItem(category, category)
    choice.setCurrentIndex(choice.findData(category))
    vbox(editor, choice, on=body, spacing=10)
    dialog = Question(parent, heading, "Knowledge fades slowly, and experience sooner.", ["Save"], body=body)
    editor.textChanged.connect(lambda: dialog.buttons["Save"].setEnabled(bool(editor.toPlainText().strip())))
    return (typed_text(editor), choice.currentData()) if await dialog.answer(editor) else None


async def import_memories(app: AppState) -> None:
    usual = await app.tasks.read(lambda: memory.usual_store())
    promise = "Reread copies a memory-lancedb-pro store's memories, and never writes to it."
    text = paragraphs(promise, f"The usual store is {usual}" * bool(usual))
    answer = await ask(app.window, "Import memories", text, *[_USUAL] * bool(usual), _FILE, _FOLDER)
    if not answer:
        return
    paths = [str(usual)]
    if answer != _USUAL:
        paths = await choose_to_open(app.window, "Import memories", folder=answer == _FOLDER)
    for path in paths:
        result = await app.tasks.read(partial(app.history.memory_editor.import_from, Path(path)))
        if result.action:
            app.note_action(result.action)
        app.announced.emit(f"Memories: {result.summary}")
        if result.problems:
            await tell(app.window, result.summary, "\n".join(result.problems[:_MOST_PROBLEMS]))
