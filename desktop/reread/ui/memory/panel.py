"""Lists the memories, and answers questions from them and from past turns."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QComboBox, QFrame

from reread.features import memory
from reread.model import times
from reread.model.text import shortened
from reread.ui.app_state import AppState
from reread.ui.formatting import dotted
from reread.ui.memory.actions import ask_for_memory, import_memories
from reread.ui.memory.items import MemoryItem, hit_row, memory_rows
from reread.ui.pages.host import PageHost
from reread.ui.pages.location import Location
from reread.ui.panels import Panel, breakable
from reread.ui.tasks import Delay
from reread.ui.widgets.controls import Link, QueryBox, label, named, styled
from reread.ui.widgets.layout import hbox, vbox
from reread.ui.widgets.list_view import Heading, ListView

_TYPING_MILLISECONDS = 200
_MOST_HITS, _SHOWN_CHARACTERS = 20, 360


class MemoryPanel(Panel):
    name, title, least_width, follows_page = "memory", "Memory", 340, False

    def __init__(self, app: AppState, pages: PageHost) -> None:
        super().__init__(app, pages)
        self.box, self.type = named(QueryBox("Ask about the past"), "Question"), named(QComboBox(), "Type")
        self.setFocusProxy(self.box)
        self.type.addItems(["Both", "Knowledge", "Experience"])
        self.intent, self.explanation = (label(style="muted", size=12, wraps=True) for _ in range(2))
        self.intent.setIndent(7)
        self.detail, self._footer = label(wraps=True), styled(QFrame(), "footer")
        self.list_view = view = ListView[MemoryItem]("Memories", 50)
        acts = {
            "Open conversation": self._open,
            "Edit…": lambda: app.tasks.start(self._edit()),
            "Delete": lambda: app.tasks.start(self._delete()),
        }
        self._links = [Link(None, text, act) for text, act in acts.items()]
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for text, act in acts.items():
            view.addAction(text, act)
        view.actions()[-1].setShortcut(QKeySequence.StandardKey.Delete)
        view.actions()[-1].setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        links = hbox(*self._links, None, spacing=6)
        words = vbox(self.detail, self.explanation, margins=(4, 0, 0, 0), spacing=4)
        vbox(words, links, on=self._footer, margins=(12, 10, 12, 10), spacing=6)
        question = hbox(self.box, self.type, spacing=6)
        top = vbox(question, self.intent, margins=(10, 0, 10, 2), spacing=6)
        vbox(top, view, self._footer, on=self, grow=view)
        self._footer.hide()
        timer = Delay(self, _TYPING_MILLISECONDS, self.refresh)
        self.box.textChanged.connect(lambda: timer.start())
        self.type.currentIndexChanged.connect(self.refresh)
        view.selectionModel().currentChanged.connect(self._describe)
        view.activated.connect(self._open)
        app.search_grew.connect(self.refresh)

    async def fill(self) -> None:
        app, snapshot = self.app, self.app.snapshot
        text, memory_type = self.box.text().strip(), self.type.currentText().lower()

        def gather() -> tuple[list[MemoryItem | Heading], str]:
            if not text:
                return memory_rows(app.history, snapshot, memory_type, times.now()), ""
            answer = app.history.recall.ask(snapshot, memory.Question(text, _MOST_HITS, memory_type))
            favours = f"boosts {answer.intent.memory_type}" if answer.intent.memory_type else ""
            how = "hybrid" if answer.is_hybrid else answer.warning or "keywords"
            return [*map(hit_row, answer.hits)], dotted(f"Intent: {answer.intent.label}", favours, how)

        rows, intent = await self.tasks.read(gather)
        self.list_view.set_rows(rows)
        self.intent.setText(intent)
        self.intent.setVisible(bool(intent))
        explain = self.list_view.placeholder.set_text
        if text:
            explain("Nothing found", "Try other words. Preferences can add recall by meaning.")
        else:
            advice = "Choose Remember this on a message, or ask a question of your past conversations."
            explain("No memories yet", advice, {"Import…": lambda: app.tasks.start(import_memories(app))})
        self._describe()

    def _describe(self) -> None:
        self._footer.setVisible((item := self.list_view.current) is not None)
        if item:
            self.detail.setText(breakable(shortened(item.text, _SHOWN_CHARACTERS)))
            self.explanation.setText(item.explanation)
            needs = item.conversation, item.memory, item.memory
            for link, action, applies in zip(self._links, self.list_view.actions(), needs, strict=True):
                link.setVisible(bool(applies))
                action.setEnabled(bool(applies))

    def _open(self) -> None:
        if (item := self.list_view.current) and item.conversation:
            self.pages.go(Location.of(item.conversation, item.key))

    async def _edit(self) -> None:
        old = item.memory if (item := self.list_view.current) else None
        if old and (answer := await ask_for_memory(self.window(), "Edit the memory", old.text, old.category)):
            await self.app.perform(partial(self.app.history.memory_editor.edit, old, *answer))

    async def _delete(self) -> None:
        if (item := self.list_view.current) and item.memory:
            await self.app.perform(partial(self.app.history.memory_editor.delete, item.memory))
