"""The tool-call card, the same for every source."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from reread.conversations.plain_text import STATUS_LABELS, diff_of, shown_request
from reread.features.reverts import can_be_undone, described, why_no_undo
from reread.model.changes import count_lines
from reread.model.entries import ToolCall
from reread.model.tool_views import CommandView, view_of
from reread.ui.formatting import counted, dotted, duration, number
from reread.ui.text.block import Steps, TextBlock
from reread.ui.text.code import write_aside, write_code, write_diff
from reread.ui.text.long_text import Content
from reread.ui.theme import colours, font, mono
from reread.ui.transcript.context import RowContext
from reread.ui.transcript.row import EntryRow
from reread.ui.widgets.controls import Link
from reread.ui.widgets.painting import Span, draw_box
from reread.ui.widgets.stack import LinkLine, Stack

_INSET = (11, 0, 11, 0)
_STATUS_COLOURS = {
    "done": "good",
    "error": "bad",
    "denied": "warning",
    "pending": "warning",
    "running": "accent",
}
_STATUS_SIGNS = {"done": "✓", "error": "✕ Failed"}
# A command longer than this, or of several lines, does not fit in the card's first line.
_SHORT_COMMAND = 60


class _Body(Stack):
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_box(painter, self.rect().adjusted(1, -10, -1, -1), colours().sunken)
            painter.setPen(QColor(colours().line))
            painter.drawLine(0, 0, self.width(), 0)


class Card(EntryRow):
    def __init__(self, parent: QWidget, context: RowContext, call: ToolCall, position: int) -> None:
        super().__init__(parent, context, call, position)
        self._call = call
        elide = (
            Qt.TextElideMode.ElideMiddle if call.category in ("read", "edit") else Qt.TextElideMode.ElideRight
        )
        left = [
            Span(
                call.name[:1].upper() + call.name[1:] if call.name.isalpha() else call.name,
                font(13, 600),
                colours().text,
                9,
            ),
            Span(self._subject(), mono(), colours().muted, elide=elide),
        ]
        self.header = self.add_disclosure(
            self, left, self._fill, self._outcome(), inset=11, border=colours().line
        )
        self.setAccessibleName(dotted(call.name, call.subject, STATUS_LABELS[call.status]))
        self._add_header_link()

    def _add_header_link(self) -> None:
        call, transcript, requests = self._call, self.context.transcript, self.context.requests
        if reverted := transcript.reverted.get(call.key):
            text, act = "Redo", partial(requests.undo.emit, reverted.action)
            tip = "Takes back the revert, after showing what that writes."
        elif can_be_undone(transcript.conversation, call):
            text, act = "Undo", partial(requests.revert.emit, call.key)
            what = described(transcript.conversation, call.changes)
            tip = f"Takes back the {what} and keeps later edits. You see the diff first."
        elif call.child or (call.category == "agent" and transcript.has_subagents):
            text, act, tip = "Open subagent", partial(requests.open_subagent.emit, call), ""
        else:
            return
        self.header.end_with(Link(self.header, text, act, tip=tip, is_quiet=bool(tip)))

    def _subject(self) -> str:
        subject, project = self._call.subject, self.context.transcript.conversation.copy.metadata.project
        if project and subject.startswith((f"{project}/", f"{project}\\")):
            subject = subject[len(project) + 1 :]
        return " ".join(subject.split())

    def _outcome(self) -> list[Span]:
        call, palette, small = self._call, colours(), font(12)
        spans = []
        added, removed = count_lines(call.changes)
        if (added or removed) and not (call.cut and call.cut.details_digest):
            spans += [
                Span(f"+{number(added)}", small, palette.good, 4),
                Span(f"−{number(removed)}", small, palette.bad, 9),
            ]
        lines = ""
        if call.category == "read" and call.status == "done" and call.text:
            lines = counted(
                (call.cut and call.cut.line_count) or call.text.rstrip("\n").count("\n") + 1, "line"
            )
        took = (
            duration(call.ended_at - call.at) if call.at and call.ended_at and call.ended_at > call.at else ""
        )
        status = _STATUS_SIGNS.get(call.status) or STATUS_LABELS[call.status]
        colour = getattr(palette, _STATUS_COLOURS.get(call.status, "muted"))
        return [*spans, Span(dotted(lines, took), small, palette.muted, 9), Span(status, small, colour)]

    def _fill(self, holder: Stack) -> None:
        call = self._call
        body = holder.add(_Body(holder, (1, 1 if call.changes else 7, 1, 3), 4))
        command = view.command if isinstance(view := view_of(call), CommandView) else ""
        has_own_form = bool(call.changes or command)
        shows_all = not has_own_form or call.key in self.context.unfolded.details
        if call.changes:
            self.add_long_text(body, "diff", self._diff())
        if shows_all and call.input not in (None, {}):
            self._add_caption(body, "Request")
            self.add_long_text(body, "request", self._request(), _INSET)
        elif len(command) > _SHORT_COMMAND or "\n" in command:
            content = Content(
                f"$ {command}", lambda block, text, _line: write_code(block, text, colour="muted")
            )
            self.add_long_text(body, "command", content, _INSET)
        if shows_all or not call.changes:
            self._add_response(body, is_captioned=shows_all)
        self._explain_undo(body)
        self._add_links(body, holder, can_show_all=has_own_form, shows_all=shows_all)

    def _explain_undo(self, body: Stack) -> None:
        call, conversation = self._call, self.context.transcript.conversation
        holder = body.add(Stack(body, _INSET))
        holder.setObjectName("undo")

        def say(text: str) -> None:
            holder.add(TextBlock(holder, text, lambda block: write_aside(block, text)))

        def refuse(reason: str) -> None:
            if isValid(holder):
                say(f"No Undo: {reason}.")
                self.context.changed()

        if call.status == "undone":
            say(f"Undone. {call.caveat or ''}")
        elif reason := why_no_undo(conversation, call):
            say(f"No Undo: {reason}.")
        elif can_be_undone(conversation, call):
            self.context.requests.check_undo.emit(call, refuse)

    def _add_response(self, body: Stack, *, is_captioned: bool) -> None:
        call = self._call
        if not call.text.strip() and not call.images:
            self._add_caption(
                body, "No output" if call.status in ("done", "error") else STATUS_LABELS[call.status]
            )
            return
        if is_captioned:
            self._add_caption(body, "Response")
        if call.text.strip():
            language = "json" if call.text.startswith(("{\n", "[\n")) and call.status != "error" else ""
            self.add_output(body, "bad" if call.status == "error" else "text", language, _INSET)
        if call.images:
            self.add_pictures(body.add(Stack(body, _INSET, 4)))

    def _add_caption(self, body: Stack, text: str) -> None:
        holder = body.add(Stack(body, _INSET))
        holder.add(LinkLine(holder, [Span(text, font(11, 600), colours().muted)], 18))

    def _add_links(self, body: Stack, holder: Stack, *, can_show_all: bool, shows_all: bool) -> None:
        def toggle_details() -> None:
            self.context.unfolded.details ^= {self._call.key}
            holder.clear(keep=1)
            self._fill(holder)
            self.context.changed()

        footer = body.add(Stack(body, (11 - Link.PADDING, 0, 11, 0)))
        line = footer.add(LinkLine(footer, height=22))
        if can_show_all:
            line.add(
                Link(
                    line,
                    "Hide request" if shows_all else "Request and response",
                    toggle_details,
                    is_quiet=True,
                )
            )
        for text, act in self.offers.items():
            line.add(Link(line, text, act, is_quiet=True))

    def _request(self) -> Content:
        request = shown_request(self._call)
        language = "json" if request.startswith(("{", "[")) else ""
        return Content(
            request,
            lambda block, text, _line: write_code(block, text, language),
            load=self._from_whole_call(shown_request),
        )

    def _diff(self) -> Content:
        text, numbers = diff_of(self._call.changes)
        language = "." + self._call.changes[0].path.rpartition(".")[2]

        def whole_diff(call: ToolCall) -> str:
            whole_text, numbers[:] = diff_of(call.changes)
            return whole_text

        def write(block: TextBlock, piece: str, first_line: int) -> Steps:
            return write_diff(
                block, piece, numbers[first_line : first_line + piece.count("\n") + 1], language
            )

        return Content(text, write, load=self._from_whole_call(whole_diff))

    def _from_whole_call(self, text_of: Callable[[ToolCall], str]) -> Callable[[], str] | None:
        call, transcript = self._call, self.context.transcript
        if not (call.cut and call.cut.details_digest):
            return None

        def load() -> str:
            whole = transcript.uncut(call)
            assert isinstance(whole, ToolCall)
            return text_of(whole)

        return load
