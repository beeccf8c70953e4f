"""What all rows have in common."""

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
from reread.ui.widgets.dialogs import new_menu
from reread.ui.widgets.keyboard import came_by_keyboard
from reread.ui.widgets.painting import Span, draw_box
from reread.ui.widgets.stack import LinkLine, Margins, Stack, discard

Offers = dict[str, Callable[[], object]]
# Rows that only scroll past the pointer make no links.
_HOVER_MILLISECONDS = 60


class Row(Stack):
    def __init__(self, parent: QWidget, context: RowContext, margins: Margins = (0, 3, 0, 3)) -> None:
        super().__init__(parent, margins, 4)
        self.context = context
        # For the context menu; and, where the row has a place for them, for links under the pointer.
        self.offers: Offers = {}
        self._links_place: LinkLine | None = None
        self._fitted: tuple[int, int] | None = None
        self._blocks: list[TextBlock] = []

    def blocks(self) -> list[TextBlock]:
        return self._blocks

    @property
    def is_finished(self) -> bool:
        return all(block.is_finished for block in self._blocks)

    def height_at(self, width: int) -> int:
        if self._fitted is None or self._fitted[0] != width:
            self._fitted = (width, self.fit(width))
            self._blocks = [block for block in self.findChildren(TextBlock) if block.isVisibleTo(self)]
        return self._fitted[1]

    def forget_height(self) -> None:
        self._fitted = None

    def advance(self, deadline: float) -> None:
        next(block for block in self._blocks if not block.is_finished).advance(deadline)
        self.forget_height()

    def discard(self) -> None:
        discard(self)
        # Some refer back to the row, and collecting such cycles would drop frames.
        self.offers = {}

    def offer_links_in(self, place: LinkLine) -> None:
        """They show under the pointer, and when Tab reaches the row."""
        self._links_place = place
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def enterEvent(self, event: QEnterEvent) -> None:
        if self._links_place:
            QTimer.singleShot(_HOVER_MILLISECONDS, self, self._show_links_if_hovered)

    def _show_links_if_hovered(self) -> None:
        if self.underMouse() and self.isVisible():
            self._show_links()

    def focusInEvent(self, event: QFocusEvent) -> None:
        if came_by_keyboard(event):
            self._show_links()
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._hide_links()

    def _hide_links(self) -> None:
        if self._links_place:
            self._links_place.offer({})

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.hasFocus():
            with QPainter(self) as painter:
                draw_box(painter, self.rect(), None, colours().accent, 8)

    def _show_links(self) -> None:
        if self._links_place and not self._links_place.is_offering:
            self._links_place.offer(self.offers)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = new_menu(self.window())
        for text, act in (self.selection_offers() | self.offers).items():
            menu.addAction(text, act)
        menu.popup(event.globalPos())

    @property
    def selected(self) -> str:
        return next(
            filter(None, (block.textCursor().selection().toPlainText() for block in self._blocks)), ""
        )

    def selection_offers(self) -> Offers:
        return (
            {"Copy selection": partial(QGuiApplication.clipboard().setText, self.selected)}
            if self.selected
            else {}
        )


class EntryRow(Row):
    def __init__(
        self,
        parent: QWidget,
        context: RowContext,
        entry: Entry,
        position: int,
        margins: Margins = (0, 3, 0, 3),
    ) -> None:
        super().__init__(parent, context, margins)
        self._stand_for(entry, position)

    def _stand_for(self, entry: Entry, position: int) -> None:
        requests, self.entry = self.context.requests, entry
        self.offers = {"Copy": partial(requests.copy.emit, range(position, position + 1))}
        if entry.raw:
            self.offers["Raw record"] = partial(requests.raw_record.emit, entry)

    def selection_offers(self) -> Offers:
        remember = partial(self.context.requests.remember.emit, self.entry, self.selected)
        return super().selection_offers() | ({"Remember this": remember} if self.selected else {})

    def add_disclosure(
        self,
        to: Stack,
        left: Sequence[Span],
        fill: Callable[[Stack], object],
        right: Sequence[Span] = (),
        inset: int = 0,
        border: str | None = None,
    ) -> Disclosure:
        """A line that opens to show what `fill` adds below it."""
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

    def add_long_text(
        self,
        to: Stack,
        part: str,
        content: Content,
        margins: Margins = (0, 0, 0, 0),
        emptied: LongText | None = None,
    ) -> LongText:
        context, name = self.context, (self.entry.key, part)

        def turned(index: int) -> None:
            context.unfolded.slices[name] = index
            context.changed()

        index = context.unfolded.slices.get(name)
        if emptied:
            emptied.fill(content, index=index, turned=turned)
            return emptied
        text = to.add(LongText(to, content, context.tasks, index=index, turned=turned, margins=margins))
        text.setObjectName(part)
        return text

    def add_prose(
        self, to: Stack, colour: str = "text", size: int = 14, emptied: LongText | None = None
    ) -> LongText | None:
        if not self.entry.text.strip():
            return None
        write = (
            write_as_typed if isinstance(self.entry, Message) and self.entry.starts_turn else write_markdown
        )
        content = self._text(lambda block, text, _line: write(block, text, colour, size), is_prose=True)
        return self.add_long_text(to, "text", content, emptied=emptied)

    def add_output(
        self, to: Stack, colour: str = "text", language: str = "", margins: Margins = (0, 0, 0, 0)
    ) -> None:
        content = self._text(
            lambda block, text, _line: write_code(block, text, language, colour), is_prose=False
        )
        self.add_long_text(to, "text", content, margins)

    def add_pictures(self, to: Stack) -> None:
        for image in self.entry.images:
            holder = to.add(Stack(to, (0, 5, 0, 3)))
            holder.add(Picture(holder, image, self.context))

    def _text(self, write: Writer, *, is_prose: bool) -> Content:
        # Search and Find count their offsets without the codes.
        text, cut, pages = (
            without_terminal_codes(self.entry.text),
            self.entry.cut,
            self.context.transcript.pages,
        )
        if cut is None or (digest := cut.text_digest) is None:
            return Content(text, write, is_prose)
        return Content(
            text, write, is_prose, lambda: without_terminal_codes(pages.blob(digest).decode()), cut.line_count
        )
