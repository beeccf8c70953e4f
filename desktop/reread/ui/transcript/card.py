"""The tool-call card, the same for every source."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from reread.conversations.plain_text import STATUS_LABELS, shown_request
from reread.conversations.transcript import Transcript
from reread.features.reverts import can_be_undone, described, why_no_undo
from reread.model.changes import count_lines
from reread.model.entries import ToolCall
from reread.model.text import counted
from reread.model.tool_views import CommandView, view_of
from reread.ui.activity import start_undo
from reread.ui.formatting import dotted, duration
from reread.ui.reverts.flow import start_revert
from reread.ui.text.block import TextBlock
from reread.ui.text.code import write_aside
from reread.ui.text.long_text import code_content, diff_content
from reread.ui.theme import colours, font, mono
from reread.ui.transcript.context import RowContext
from reread.ui.transcript.row import EntryRow
from reread.ui.widgets.controls import Handlers, Link
from reread.ui.widgets.painting import Span, draw_box, line_counts, muted, plain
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
        # Whether the request and the changes are only their start, the rest being stored apart.
        self._call, self._is_cut = call, bool(call.cut and call.cut.details_digest)
        modes = Qt.TextElideMode
        elide = modes.ElideMiddle if call.category in ("read", "edit") else modes.ElideRight
        name = call.name[:1].upper() + call.name[1:] if call.name.isalpha() else call.name
        subject = Span(self._subject(), mono(), colours().muted, elide=elide)
        left, right = [plain(name, 13, 600, 9), subject], self._outcome()
        self.header = self.add_disclosure(self, left, self._add_body, right, inset=11, border=colours().line)
        self.setAccessibleName(dotted(call.name, call.subject, STATUS_LABELS[call.status]))
        self._add_header_link()

    def _add_header_link(self) -> None:
        call, transcript, app = self._call, self.context.transcript, self.context.app
        if reverted := transcript.reverted.get(call.key):
            text, act = "Redo", partial(start_undo, app, reverted.action)
            tip = "Takes back the revert, after showing what that writes."
        elif can_be_undone(transcript.conversation, call):
            text, act = "Undo", partial(start_revert, app, transcript.conversation, call.key)
            what = described(transcript.conversation, call.changes)
            tip = f"Takes back the {what} and keeps later edits. You see the diff first."
        elif call.child or (call.category == "agent" and transcript.has_subagents):
            text, act, tip = "Open subagent", partial(self.context.open_subagent, call), ""
        else:
            return
        self.header.link = Link(self.header, text, act, tip=tip, is_quiet=bool(tip))

    def _subject(self) -> str:
        subject, project = self._call.subject, self.context.transcript.conversation.copy.metadata.project
        if project and subject.startswith((f"{project}/", f"{project}\\")):
            subject = subject[len(project) + 1 :]
        return " ".join(subject.split())

    def _outcome(self) -> list[Span]:
        call, counts = self._call, count_lines(self._call.changes)
        spans = line_counts(*counts, gap=9) if any(counts) and not self._is_cut else []
        lines = took = ""
        if call.category == "read" and call.status == "done" and call.text:
            count = (call.cut and call.cut.line_count) or call.text.rstrip("\n").count("\n") + 1
            lines = counted(count, "line")
        if call.at and call.ended_at and call.ended_at > call.at:
            took = duration(call.ended_at - call.at)
        status = _STATUS_SIGNS.get(call.status) or STATUS_LABELS[call.status]
        colour = getattr(colours(), _STATUS_COLOURS.get(call.status, "muted"))
        return [*spans, muted(dotted(lines, took), gap=9), Span(status, font(12), colour)]

    def _add_body(self, holder: Stack) -> None:
        call = self._call
        body = holder.add(_Body(holder, (1, 1 if call.changes else 7, 1, 3), 4))
        command = view.command if isinstance(view := view_of(call), CommandView) else ""
        has_own_form = bool(call.changes or command)
        shows_all = not has_own_form or call.key in self.context.unfolded.details
        whole = partial(_uncut, self.context.transcript, call)
        if call.changes:
            diff = diff_content(call.changes, (lambda: whole().changes) if self._is_cut else None)
            self.add_long_text(body, "diff", diff)
        if shows_all and call.input not in (None, {}):
            self._add_caption(body, "Request")
            request, load = shown_request(call), (lambda: shown_request(whole())) if self._is_cut else None
            language = "json" if request.startswith(("{", "[")) else ""
            self.add_long_text(body, "request", code_content(request, language, load=load), _INSET)
        elif len(command) > _SHORT_COMMAND or "\n" in command:
            self.add_long_text(body, "command", code_content(f"$ {command}", colour="muted"), _INSET)
        if shows_all or not call.changes:
            self._add_response(body, is_captioned=shows_all)
        self._explain_undo(body)
        self._add_links(body, holder, can_show_all=has_own_form, shows_all=shows_all)

    def _explain_undo(self, body: Stack) -> None:
        call, context, conversation = self._call, self.context, self.context.transcript.conversation
        holder = body.add(Stack(body, _INSET))
        holder.setObjectName("undo")

        def explain(text: str) -> None:
            holder.add(TextBlock(holder, text, lambda block: write_aside(block, text)))

        async def look_for_obstacle() -> None:
            app, snapshot = context.app, context.snapshot
            obstacle = await app.tasks.read(
                lambda: app.history.reverts.obstacle(snapshot, conversation, call)
            )
            if obstacle and isValid(holder):
                explain(f"No Undo: {obstacle}.")
                context.changed()

        if call.status == "undone":
            explain(f"Undone. {call.caveat or ''}")
        elif reason := why_no_undo(conversation, call):
            explain(f"No Undo: {reason}.")
        elif can_be_undone(conversation, call):
            context.tasks.start(look_for_obstacle())

    def _add_response(self, body: Stack, *, is_captioned: bool) -> None:
        call = self._call
        if not call.text.strip() and not call.images:
            has_ended = call.status in ("done", "error")
            self._add_caption(body, "No output" if has_ended else STATUS_LABELS[call.status])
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
        holder.add(LinkLine(holder, [muted(text, 11, 600)], 18))

    def _add_links(self, body: Stack, holder: Stack, *, can_show_all: bool, shows_all: bool) -> None:
        def toggle_details() -> None:
            self.context.unfolded.details ^= {self._call.key}
            holder.clear(keep=1)
            self._add_body(holder)
            self.context.changed()

        footer = body.add(Stack(body, (11 - Link.PADDING, 0, 11, 0)))
        line = footer.add(LinkLine(footer, height=22))
        toggle: Handlers = {"Hide request" if shows_all else "Request and response": toggle_details}
        for text, act in (toggle | self.handlers if can_show_all else self.handlers).items():
            line.add(Link(line, text, act, is_quiet=True))


def _uncut(transcript: Transcript, call: ToolCall) -> ToolCall:
    whole = transcript.uncut(call)
    assert isinstance(whole, ToolCall)
    return whole
