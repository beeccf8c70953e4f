"""Asks how, reviews the redactions, asks where to, and shows progress with Cancel."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QProgressBar, QWidget

from reread.conversations.plain_text import heading_of
from reread.features.export import Options, Outcome, suggested_name
from reread.features.redaction import Finding
from reread.model.conversation import Conversation
from reread.model.entries import ToolCall
from reread.model.errors import RereadError
from reread.model.progress import Progress
from reread.ui.app_state import AppState
from reread.ui.background.exporting import export
from reread.ui.background.process import ChildProcess
from reread.ui.export.choices import Choices, Range
from reread.ui.formatting import counted, isolated
from reread.ui.redaction.review import Review
from reread.ui.transcript.view import TranscriptView
from reread.ui.widgets.controls import named
from reread.ui.widgets.dialogs import Question, ask, choose_to_open, choose_to_save, finished, tell

_LAST_FOLDER, _CHOICES = "export_folder", "export_choices"
_CLEAN_UP_SECONDS = 5
_MOST_NAMED = 10
_ADDED = 2


class ExportFlow:
    def __init__(
        self,
        window: QWidget,
        app: AppState,
        conversations: Sequence[Conversation],
        view: TranscriptView,
    ) -> None:
        self._window, self._app, self._conversations, self._view = (
            window,
            app,
            conversations,
            view,
        )
        self._what = counted(len(conversations), "conversation")
        self._findings: list[Finding] = []

    async def run(self) -> None:
        if not self._conversations:
            self._app.announced.emit("Select the conversations to export first.")
            return
        options = await self._choose()
        if options and options.redacts:
            options = await self._review(options)
        if options and (out := await self._destination(options)):
            await self._write(options, out)

    async def _choose(self) -> Options | None:
        settings, tasks = self._app.history.settings, self._app.tasks
        remembered = await tasks.read(lambda: settings.get(_CHOICES))
        choices = Choices(remembered or {}, self._range(), are_several=len(self._conversations) > 1)
        if not await ask(self._window, f"Export {self._what}", "", "Export…", body=choices):
            return None
        state = choices.state()
        tasks.write_soon(lambda: settings.put(_CHOICES, state))
        return choices.options()

    def _range(self) -> Range | None:
        """For the open conversation alone. It starts as what is in sight."""
        transcript, tasks = self._view.transcript, self._app.tasks
        positions = [slot.position for slot in self._view.shown if slot.position >= 0]
        if not (
            transcript
            and positions
            and [each.id for each in self._conversations] == [transcript.conversation.id]
        ):
            return None

        async def words_at(position: int) -> str:
            entry = await tasks.read(lambda: transcript.entry(position))
            words = entry.subject if isinstance(entry, ToolCall) else entry.text[:200]
            return f"{heading_of(entry)}: {isolated(' '.join(words.split()))}"

        return Range(tasks, len(transcript.outline), range(positions[0], positions[-1] + 1), words_at)

    async def _review(self, options: Options) -> Options | None:
        while isinstance(findings := await self._in_child("Looking for secrets", options, None), list):
            self._findings = findings
            answer, spared, word = await self._show_findings(options)
            options = replace(options, spared=spared, words=(*options.words, *filter(None, [word])))
            if not answer:
                return None
            # A word that was typed and not yet added is meant to go, too.
            if not word and answer != _ADDED:
                return options
        return None

    async def _show_findings(self, options: Options) -> tuple[int, frozenset[str], str]:
        review = Review(self._findings, options.spared, lambda: dialog.done(_ADDED))
        found = (
            f"{counted(len(self._findings), 'value')} will be replaced; untick what may stay."
            if self._findings
            else "Nothing was found."
        )
        text = f"{found} Redaction can miss names, addresses and unusual secrets, so read the export before sending."
        dialog = Question(self._window, "Review redactions", text, ["Redact and export…"], body=review)
        return await finished(dialog), review.spared(), review.word.text().strip()

    async def _destination(self, options: Options) -> str | None:
        settings, tasks, heading = (
            self._app.history.settings,
            self._app.tasks,
            f"Save {self._what}",
        )
        folder = await tasks.read(lambda: _starting_folder(settings.get(_LAST_FOLDER)))
        if options.is_one_each:
            out = next(iter(await choose_to_open(self._window, heading, folder=True, start=folder)), None)
        else:
            name = await tasks.read(lambda: self._name(options))
            out = await choose_to_save(self._window, heading, folder / name)
        if out:
            tasks.write_soon(
                lambda: settings.put(_LAST_FOLDER, out if options.is_one_each else str(Path(out).parent))
            )
        return out

    def _name(self, options: Options) -> str:
        if not options.redacts:
            return suggested_name(self._conversations, options.format)
        from reread.features.redaction import Replacer

        replacer = Replacer([finding for finding in self._findings if finding.value not in options.spared])
        return suggested_name(self._conversations, options.format, replacer.redacted)

    async def _write(self, options: Options, out: str) -> None:
        outcome = await self._in_child(f"Exporting {self._what}", options, out)
        if not isinstance(outcome, Outcome):
            self._app.announced.emit("The export was cancelled.")
            return
        if outcome.failures:
            more = [f"…and {len(outcome.failures) - _MOST_NAMED} more."] * (
                len(outcome.failures) > _MOST_NAMED
            )
            heading = f"{counted(len(outcome.failures), 'conversation')} could not be exported"
            await tell(self._window, heading, "\n\n".join([*outcome.failures[:_MOST_NAMED], *more]))
        else:
            self._app.announced.emit(f"Exported {self._what} to {out}")
        if secrets := outcome.likely_secrets:
            kinds = ", ".join(sorted({finding.label for finding in secrets}))
            text = f"{out} holds them in clear text: {kinds}."
            question = Question(
                self._window,
                f"The export holds {counted(len(secrets), 'likely secret')}",
                text,
                ["Redact it…"],
                dismissal="Leave it",
            )
            again = replace(options, redacts=True, left_out=options.left_out | {"images"})
            if await finished(question) and (reviewed := await self._review(again)):
                await self._write(reviewed, out)

    async def _in_child(
        self, heading: str, options: Options, out: str | None
    ) -> Outcome | list[Finding] | None:
        """None if it was cancelled."""
        app, ids = self._app, [conversation.id for conversation in self._conversations]
        bar = named(QProgressBar(textVisible=False, maximum=0), "Progress")
        dialog = Question(self._window, heading, out or "", [], body=bar)
        dialog.open()
        loop, messages = asyncio.get_running_loop(), asyncio.Queue[object]()
        child = await app.tasks.write(lambda: ChildProcess(export, app.history.places, ids, options, out))
        child.listen(lambda message: loop.call_soon_threadsafe(messages.put_nowait, message))
        dialog.rejected.connect(lambda: child.send("cancel"))
        try:
            if not dialog.isVisible():
                child.send("cancel")
            while isinstance(message := await messages.get(), Progress):
                bar.setRange(0, message.total)
                bar.setValue(message.done)
            if isinstance(message, Outcome) or (isinstance(message, list) and dialog.isVisible()):
                return message
            if dialog.isVisible():
                raise RereadError(str(message or "The export stopped unexpectedly, and nothing was written."))
            return None
        finally:
            dialog.hide()
            dialog.deleteLater()
            # If the window is closing, the child still has to remove its half-written file.
            child.send("cancel")
            await app.tasks.write(lambda: child.stop(_CLEAN_UP_SECONDS))


def _starting_folder(remembered: str | None) -> Path:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return next(
        Path(each) for each in (remembered, documents, Path.home(), ".") if each and Path(each).is_dir()
    )
