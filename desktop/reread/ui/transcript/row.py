"""The base classes of a transcript's rows."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent, QEnterEvent, QFocusEvent, QGuiApplication, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from reread.model.entries import Entry, Message
from reread.model.terminal_codes import without_terminal_codes
from reread.ui.text.block import TextBlock
from reread.ui.text.code import write_code
from reread.ui.text.long_text import Content, LongText, Writer
from reread.ui.text.markdown import write_as_typed, write_markdown
from reread.ui.theme import colours
from reread.ui.transcript.context import RowContext
from reread.ui.transcript.disclosure import Disclosure
from reread.ui.transcript.pictures import Picture
from reread.ui.widgets.controls import Handlers, new_menu
from reread.ui.widgets.keyboard import came_by_keyboard
from reread.ui.widgets.layout import Margins
from reread.ui.widgets.painting import Span, draw_box
from reread.ui.widgets.stack import LinkLine, Stack

# Rows that only scroll past the pointer make no links.
_HOVER_MILLISECONDS = 60


class Row(Stack):
    def __init__(self, parent: QWidget, context: RowContext, margins: Margins = (0, 3, 0, 3)) -> None:
        super().__init__(parent, margins, 4)
        self.context = context
        # For the context menu; and, where the row has a place for them, for links under the pointer.
        self.handlers: Handlers = {}
        self._links_line: LinkLine | None = None
        self._fitted: tuple[int, int] | None = None
        self.blocks: list[TextBlock] = []
        # What the factory made it from.
        self.inputs: object = None

    @property
    def is_finished(self) -> bool:
        return all(block.is_finished for block in self.blocks)

    def height_at(self, width: int) -> int:
        if self._fitted is None or self._fitted[0] != width:
            self._fitted = (width, self.fit(width))
            self.blocks = [block for block in self.findChildren(TextBlock) if block.isVisibleTo(self)]
        return self._fitted[1]

    def forget_height(self) -> None:
        self._fitted = None

    def advance(self, deadline: float) -> None:
        next(block for block in self.blocks if not block.is_finished).advance(deadline)
        self.forget_height()

    def show_links_in(self, line: LinkLine) -> None:
        """Has that line show the handlers as links under the pointer, and when Tab reaches the row."""
        self._links_line = line
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def enterEvent(self, event: QEnterEvent) -> None:
        if self._links_line:
            QTimer.singleShot(_HOVER_MILLISECONDS, self, self._show_links_if_hovered)

    def _show_links_if_hovered(self) -> None:
        if self.underMouse() and self.isVisible():
            self._show_links()

    def focusInEvent(self, event: QFocusEvent) -> None:
        if came_by_keyboard(event):
            self._show_links()
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        if self._links_line:
            self._links_line.set_hover_links({})

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.hasFocus():
            with QPainter(self) as painter:
                draw_box(painter, self.rect(), None, colours().accent, 8)

    def _show_links(self) -> None:
        if self._links_line and not self._links_line.hover_links:
            self._links_line.set_hover_links(self.handlers)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        new_menu(self.window(), self.selection_handlers() | self.handlers).popup(event.globalPos())

    @property
    def selected(self) -> str:
        texts = (block.textCursor().selection().toPlainText() for block in self.blocks)
        return next(filter(None, texts), "")

    def selection_handlers(self) -> Handlers:
        copy = partial(QGuiApplication.clipboard().setText, self.selected)
        return {"Copy selection": copy} if self.selected else {}


class EntryRow(Row):
    """A row that shows one entry."""

    def __init__(self, parent: QWidget, context: RowContext, entry: Entry, position: int) -> None:
        super().__init__(parent, context)
        self.entry = entry
        self.handlers = {"Copy": context.handler(context.copy, range(position, position + 1))}
        if entry.raw:
            self.handlers["Raw record"] = context.handler(context.show_raw_record, entry)

    def selection_handlers(self) -> Handlers:
        return super().selection_handlers() | ({"Remember this": self.remember} if self.selected else {})

    def remember(self) -> None:
        self.context.app.tasks.start(self.context.remember(self.entry, self.selected))

    def add_disclosure(
        self,
        to: Stack,
        left: Sequence[Span],
        fill: Callable[[Stack], object],
        right: Sequence[Span] = (),
        inset: int = 0,
        border: str = "",
    ) -> Disclosure:
        """Adds a line that opens to show what `fill` adds below it."""
        key, opened = self.entry.key, self.context.unfolded.entries
        holder = to.add(Stack(to, border=border))

        def toggled(is_open: bool) -> None:
            (opened.add if is_open else opened.discard)(key)
            holder.clear(keep=1)
            if is_open:
                fill(holder)
            self.context.changed()

        line = holder.add(
            Disclosure(holder, toggled, left, right, is_open=key in opened, inset=inset, at=self.entry.at)
        )
        if key in opened:
            fill(holder)
        return line

    def add_long_text(self, to: Stack, part: str, content: Content, margins: Margins = (0, 0, 0, 0)) -> None:
        """Adds one part of the entry, under the name by which search hits know it."""
        context, name = self.context, (self.entry.key, part)

        def turned(index: int) -> None:
            context.unfolded.slices[name] = index
            context.changed()

        index = context.unfolded.slices.get(name)
        text = to.add(LongText(to, content, context.tasks, index=index, turned=turned, margins=margins))
        text.setObjectName(part)

    def add_prose(self, to: Stack, colour: str = "text", size: int = 14) -> None:
        is_prompt = isinstance(self.entry, Message) and self.entry.starts_turn
        write = write_as_typed if is_prompt else write_markdown
        if self.entry.text.strip():
            content = self._text(lambda block, text, _line: write(block, text, colour, size), is_prose=True)
            self.add_long_text(to, "text", content)

    def add_output(self, to: Stack, colour: str, language: str = "", margins: Margins = (0, 0, 0, 0)) -> None:
        content = self._text(lambda block, text, _line: write_code(block, text, language, colour))
        self.add_long_text(to, "text", content, margins)

    def add_pictures(self, to: Stack) -> None:
        for image in self.entry.images:
            holder = to.add(Stack(to, (0, 5, 0, 3)))
            holder.add(Picture(holder, image, self.context))

    def _text(self, write: Writer, *, is_prose: bool = False) -> Content:
        # Search and Find count their offsets without the codes.
        text, cut = without_terminal_codes(self.entry.text), self.entry.cut
        if cut is None or (digest := cut.text_digest) is None:
            return Content(text, write, is_prose)
        blob = self.context.transcript.pages.blob
        return Content(
            text, write, is_prose, lambda: without_terminal_codes(blob(digest).decode()), cut.line_count
        )
