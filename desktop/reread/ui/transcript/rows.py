"""Rows for everything but tool calls."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from reread.conversations.plain_text import heading_of
from reread.features.reverts import may_have_edits
from reread.model.conversation import Note
from reread.model.entries import SESSION_RESET, Divider, Entry, Message, Notice
from reread.model.outline import FAILED, KIND_BITS, Mark
from reread.ui.formatting import clock, counted, day_and_clock, dotted, full_time, number
from reread.ui.text.block import TextBlock
from reread.ui.text.code import write_centred, write_code
from reread.ui.text.long_text import Content, LongText
from reread.ui.text.markdown import write_markdown
from reread.ui.theme import colours, font
from reread.ui.transcript.context import RowContext
from reread.ui.transcript.disclosure import Disclosure
from reread.ui.transcript.row import EntryRow, Row
from reread.ui.transcript.slots import Fold
from reread.ui.widgets.controls import Link
from reread.ui.widgets.painting import Span
from reread.ui.widgets.stack import LinkLine, Rule, Stack, put_away

_BUBBLE = (14, 9, 14, 9)
_UNDER_DISCLOSURE = (16, 2, 0, 6)
_LONGEST_CENTRED = 600


def _heading(name: str, detail: str) -> list[Span]:
    return [Span(name, font(12, 600), colours().text, 6), Span(detail, font(12), colours().muted, 8)]


class MessageRow(EntryRow):
    """It can be used again, which spares making ten widgets and matching each against the style sheet."""

    def __init__(self, parent: QWidget, context: RowContext, entry: Message, position: int) -> None:
        super().__init__(parent, context, entry, position)
        self._body = self.add(Stack(self, spacing=2))
        self._heading = self._body.add(LinkLine(self._body))
        self.offer_links_in(self._heading)
        self._prose: LongText | None = None
        self.fill(entry, position)

    def fill(self, entry: Message, position: int) -> None:
        """The row must be new; or emptied, and then the message must have text."""
        requests, transcript, body = self.context.requests, self.context.transcript, self._body
        is_prompt = entry.starts_turn
        self._stand_for(entry, position)
        self.offers["Copy"] = partial(requests.copy.emit, transcript.outline.message_at(position))
        self.offers["Remember this"] = lambda: requests.remember.emit(
            entry, self.selected if self.entry is entry else ""
        )
        if is_prompt and may_have_edits(transcript, position):
            self.offers["Undo this turn"] = partial(requests.revert_turn.emit, entry.key)
        self.margins = (0, 8, 0, 4) if is_prompt else (0, 6, 0, 2)
        body.margins, body.background = (_BUBBLE, colours().bubble) if is_prompt else ((0, 0, 0, 0), None)
        speaker = heading_of(entry, in_subagent=transcript.conversation.is_subagent)
        self._heading.say(_heading(speaker, dotted(clock(entry.at), entry.model)), entry.at)
        self._prose = self.add_prose(body, emptied=self._prose)
        self.add_pictures(body)
        self.setAccessibleName(f"{speaker}: {entry.text[:200]}")

    def empty(self) -> bool:
        """Readies it to be filled again, if it shows only a heading and one block of text."""
        prose = self._prose
        if not (prose and len(self.pieces) == 1 and self._body.pieces[-1] is prose and prose.empty()):
            return False
        put_away(self)
        self._hide_links()
        self.forget_height()
        return True


class AsideRow(EntryRow):
    """Thinking and injected text: one quiet line until it is opened."""

    def __init__(self, parent: QWidget, context: RowContext, entry: Entry, position: int) -> None:
        super().__init__(parent, context, entry, position, (0, 2, 0, 1))
        muted = colours().muted
        spans = [
            Span(heading_of(entry), font(12, 600), muted, 8),
            Span(" ".join(entry.text[:200].replace("**", "").split()), font(12), muted),
        ]
        self.setAccessibleName(self.add_disclosure(self, spans, self._fill).accessibleName())

    def _fill(self, parent: Stack) -> None:
        body = parent.add(Stack(parent, _UNDER_DISCLOSURE, 4))
        if isinstance(self.entry, Message) and self.entry.label != "Summary":
            self.add_output(body, "muted")
        else:
            self.add_prose(body, "muted", 13)
        self.add_pictures(body)


class DividerRow(EntryRow):
    def __init__(self, parent: QWidget, context: RowContext, entry: Divider, position: int) -> None:
        super().__init__(parent, context, entry, position, (0, 8, 0, 2))
        colour = colours().warning if entry.divider == SESSION_RESET else colours().muted
        text = dotted(heading_of(entry), entry.reason, day_and_clock(entry.at))
        self.add(Rule(self, Span(text, font(12), colour), Qt.PenStyle.DashLine, full_time(entry.at)))
        self.setAccessibleName(text)
        if entry.text:
            self.add_disclosure(self, [Span("Summary", font(12, 600), colours().muted)], self._fill)

    def _fill(self, parent: Stack) -> None:
        self.add_prose(parent.add(Stack(parent, _UNDER_DISCLOSURE)), "muted", 13)


class NoticeRow(EntryRow):
    def __init__(self, parent: QWidget, context: RowContext, entry: Notice, position: int) -> None:
        super().__init__(parent, context, entry, position, (0, 6, 0, 4))
        colour = {"error": "bad", "unreadable": "warning"}.get(entry.tone, "muted")
        text = dotted(entry.text.removeprefix("↩ "), clock(entry.at))
        if len(text) > _LONGEST_CENTRED:
            self.add_prose(self, colour, 13)
        else:
            self.add(TextBlock(self, text, lambda block: write_centred(block, text, colour)))
        self.add_pictures(self)
        self.setAccessibleName(text[:200])
        if entry.record:
            record = Content(entry.record, lambda block, text, _line: write_code(block, text))
            spans = [Span("Raw text", font(12, 600), colours().muted)]
            self.add_disclosure(
                self, spans, lambda to: self.add_long_text(to, "record", record, _UNDER_DISCLOSURE)
            )


class FoldRow(Row):
    def __init__(
        self,
        parent: QWidget,
        context: RowContext,
        fold: Fold,
        toggled: Callable[[bool], None],
        *,
        is_open: bool,
    ) -> None:
        super().__init__(parent, context)
        marks = context.transcript.outline.marks[fold.span.start : fold.span.stop]
        kinds, palette = [mark & KIND_BITS for mark in marks], colours()
        edits, failures = kinds.count(Mark.EDIT), sum(1 for mark in marks if mark & FAILED)
        if fold.kind != "calls":
            name, colour = (
                ("Branch left behind", palette.warning)
                if fold.kind == "branch"
                else ("Copied history", palette.text)
            )
            title = Span(name, font(13, 600), colour, 10)
            detail = counted(kinds.count(Mark.PROMPT) + kinds.count(Mark.REPLY), "message")
        else:
            title = Span(
                counted(kinds.count(Mark.CALL) + edits, "tool call"), font(13, 600), palette.text, 10
            )
            detail = counted(edits, "edit") if edits else ""
        right = [Span(f"✕ {number(failures)} failed", font(12), palette.bad)] if failures else []
        box = self.add(Stack(self, fill=palette.sunken))
        line = box.add(
            Disclosure(box, toggled, [title, Span(detail, font(12), palette.muted)], right, is_open=is_open)
        )
        self.offers["Copy"] = partial(context.requests.copy.emit, fold.span)
        self.setAccessibleName(line.accessibleName())


class NoteRow(Row):
    def __init__(self, parent: QWidget, context: RowContext, note: Note) -> None:
        super().__init__(parent, context, (0, 6, 0, 4))
        self.offers["Copy"] = partial(QGuiApplication.clipboard().setText, note.text)
        self.setAccessibleName(f"Note: {note.text[:200]}")
        if note.kind == "revert":
            text = dotted(note.text, clock(note.at))
            self.add(TextBlock(self, text, lambda block: write_centred(block, text, "muted")))
            return
        body = self.add(Stack(self, _BUBBLE, 2, colours().note))
        heading = body.add(LinkLine(body, _heading("Note", day_and_clock(note.at)), at=note.at))
        if note.id is not None:
            for text, request in (
                ("Edit", context.requests.edit_note),
                ("Delete", context.requests.delete_note),
            ):
                self.offers[text] = partial(request.emit, note)
                heading.add(Link(heading, text, self.offers[text]))
        body.add(TextBlock(body, note.text, lambda block: write_markdown(block, note.text)))
