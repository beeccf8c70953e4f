"""Lists the memories, and answers questions from them and from past turns."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout

from reread.features.memory import usual_store
from reread.model import times
from reread.model.conversation import Conversation
from reread.model.entries import Entry
from reread.ui.app_state import AppState
from reread.ui.commands import Commands
from reread.ui.formatting import dotted
from reread.ui.memory import items
from reread.ui.memory.editing import ask_for_memory
from reread.ui.memory.items import MemoryItem
from reread.ui.panels.host import Panel, breakable
from reread.ui.reader import Reader
from reread.ui.widgets.controls import Link, Placeholder, QueryBox, arrange, label, named, styled_frame
from reread.ui.widgets.dialogs import ask, choose_to_open, tell
from reread.ui.widgets.list_view import Heading, ListView

_TYPING_MILLISECONDS = 200
_MOST_HITS, _SHOWN_CHARACTERS, _MOST_PROBLEMS = 20, 360, 8
_LONGEST_OFFERED = 20_000
_FOLDER, _FILE, _USUAL = "A folder…", "An export or backup…", "The usual store"


class MemoryPanel(Panel):
    name = "memory"
    title = "Memory"
    least_width = 340

    def __init__(
        self,
        app: AppState,
        commands: Commands,
        reader: Reader,
        go_to: Callable[[Conversation, str], None],
    ) -> None:
        super().__init__()
        self._app, self._reader, self._go_to, start = app, reader, go_to, app.tasks.start
        self.box = named(QueryBox(placeholderText="Ask about the past", clearButtonEnabled=True), "Question")
        self.type = named(QComboBox(), "Type")
        self.type.addItems(["Both", "Knowledge", "Experience"])
        self.intent, self.detail, self.explanation = (
            label(style="muted", size=12, wraps=True),
            label(wraps=True),
            label(style="muted", size=12, wraps=True),
        )
        self.list_view: ListView[MemoryItem] = ListView("listing", "Memories", 50)
        self.list_view.setSelectionMode(ListView.SelectionMode.SingleSelection)
        self._placeholder, self._footer = Placeholder(), styled_frame("footer")
        acts = {
            "Open conversation": self._open,
            "Edit…": lambda: start(self._edit()),
            "Delete": lambda: start(self._delete()),
        }
        self._links = [Link(None, text, act) for text, act in acts.items()]
        self.list_view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for text, act in acts.items():
            self.list_view.addAction(text, act)
        self.list_view.actions()[-1].setShortcut(QKeySequence.StandardKey.Delete)
        self.list_view.actions()[-1].setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        links = arrange(QHBoxLayout(), *self._links, None, spacing=6)
        words = arrange(QVBoxLayout(), self.detail, self.explanation, margins=(4, 0, 0, 0), spacing=4)
        arrange(QVBoxLayout(self._footer), words, links, margins=(12, 10, 12, 10), spacing=6)
        top = arrange(
            QVBoxLayout(),
            arrange(QHBoxLayout(), self.box, self.type, spacing=6),
            self.intent,
            margins=(10, 0, 10, 2),
            spacing=6,
        )
        column = arrange(QVBoxLayout(self), top, self.list_view, self._placeholder, self._footer)
        column.setStretch(1, 1)
        column.setStretch(2, 1)
        self._footer.hide()
        self.intent.setIndent(7)
        timer = QTimer(self, singleShot=True, interval=_TYPING_MILLISECONDS)
        timer.timeout.connect(self.refresh)
        self.box.textChanged.connect(lambda: timer.start())
        self.type.currentIndexChanged.connect(self.refresh)
        self.list_view.selectionModel().currentChanged.connect(self._describe)
        self.list_view.activated.connect(self._open)
        app.changed.connect(self.refresh)
        app.search_grew.connect(self.refresh)
        reader.view.requests.remember.connect(lambda entry, text: start(self._remember(entry, text)))
        commands.bind({"import_memories": lambda: start(self._import()), "panel_memory": self.box.setFocus})

    def fill(self) -> None:
        self._app.tasks.start(
            self._fill(self.box.text().strip(), self.type.currentText().lower()), replacing="memory"
        )

    async def _fill(self, text: str, memory_type: str) -> None:
        history, snapshot = self._app.history, self._app.snapshot

        def gather() -> tuple[list[MemoryItem | Heading], str]:
            from reread.features.memory import Question

            if not text:
                return items.listed(history, snapshot, memory_type, times.now()), ""
            answer = history.recall.ask(snapshot, Question(text, _MOST_HITS, memory_type))
            favours = f"boosts {answer.intent.memory_type}" if answer.intent.memory_type else ""
            how = "hybrid" if answer.is_hybrid else answer.warning or "keywords"
            return [*map(items.of_hit, answer.hits)], dotted(f"Intent: {answer.intent.label}", favours, how)

        rows, intent = await self._app.tasks.read(gather)
        if rows != self.list_view.rows:
            self.list_view.set_rows(rows)
        self.intent.setText(intent)
        self.intent.setVisible(bool(intent))
        self.list_view.setVisible(bool(rows))
        self._placeholder.setVisible(not rows)
        if text:
            self._placeholder.say("Nothing found", "Try other words. Preferences can add recall by meaning.")
        else:
            advice = "Choose Remember this on a message, or ask a question of your past conversations."
            self._placeholder.say(
                "No memories yet", advice, {"Import…": lambda: self._app.tasks.start(self._import())}
            )
        self._describe()

    def _current(self) -> MemoryItem | None:
        return self.list_view.item_at(self.list_view.currentIndex())

    def _describe(self) -> None:
        self._footer.setVisible((item := self._current()) is not None)
        if item:
            self.detail.setText(
                breakable(item.text[:_SHOWN_CHARACTERS]) + "…" * (len(item.text) > _SHOWN_CHARACTERS)
            )
            self.explanation.setText(item.explanation)
            needs = item.conversation, item.memory, item.memory
            for link, action, applies in zip(self._links, self.list_view.actions(), needs, strict=True):
                link.setVisible(bool(applies))
                action.setEnabled(bool(applies))

    def _open(self) -> None:
        if (item := self._current()) and item.conversation:
            self._go_to(item.conversation, item.key or "")

    async def _remember(self, entry: Entry, selected: str) -> None:
        app, snapshot, conversation, transcript = (
            self._app,
            self._app.snapshot,
            self._reader.conversation,
            self._reader.view.transcript,
        )
        if conversation and transcript:
            text = selected or await app.tasks.read(lambda: transcript.uncut(entry).text[:_LONGEST_OFFERED])
            if answer := await ask_for_memory(self.window(), "Remember this", text, "preferences"):
                await app.perform(
                    partial(app.history.memory_editor.remember, snapshot, conversation, entry.key, *answer)
                )

    async def _edit(self) -> None:
        memory = item.memory if (item := self._current()) else None
        if memory and (
            answer := await ask_for_memory(self.window(), "Edit the memory", memory.text, memory.category)
        ):
            await self._app.perform(partial(self._app.history.memory_editor.edit, memory, *answer))

    async def _delete(self) -> None:
        if (item := self._current()) and item.memory:
            await self._app.perform(partial(self._app.history.memory_editor.delete, item.memory))

    async def _import(self) -> None:
        app, window = self._app, self.window()
        usual = await app.tasks.read(usual_store)
        text = (
            "Reread copies a memory-lancedb-pro store's memories, and never writes to it."
            + f"\n\nThe usual store is {usual}" * bool(usual)
        )
        answer = await ask(window, "Import memories", text, *[_USUAL] * bool(usual), _FILE, _FOLDER)
        paths = (
            [str(usual)]
            if answer == _USUAL
            else await choose_to_open(window, "Import memories", folder=answer == _FOLDER)
            if answer
            else []
        )
        for path in paths:
            result = await app.tasks.read(partial(app.history.memory_editor.import_from, Path(path)))
            if result.action:
                app.note_action(result.action)
            app.announced.emit(f"Memories: {result.summary}")
            if result.problems:
                await tell(window, result.summary, "\n".join(result.problems[:_MOST_PROBLEMS]))
