"""Exporting from the window: asks where to, then shows progress with Cancel."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QProgressBar, QWidget

from reread.export.destination import suggested_name
from reread.model.conversation import Conversation
from reread.model.errors import RereadError
from reread.model.progress import Progress
from reread.ui.background.exporting import export
from reread.ui.background.process import Child
from reread.ui.dialogs import Question, choose_to_save
from reread.ui.formatting import counted
from reread.ui.session import Session

_LAST_FOLDER = "export_folder"
_CLEAN_UP_SECONDS = 5


async def export_conversations(
    parent: QWidget, session: Session, conversations: Sequence[Conversation]
) -> None:
    if not conversations:
        session.announced.emit("Select the conversations to export first.")
        return
    settings, what = session.history.settings, counted(len(conversations), "conversation")
    folder = await session.tasks.read(lambda: _starting_folder(settings.get(_LAST_FOLDER)))
    out = await choose_to_save(parent, f"Export {what}", folder / suggested_name(conversations))
    if out is None:
        return
    session.tasks.write_soon(lambda: settings.put(_LAST_FOLDER, str(Path(out).parent)))
    ids = [conversation.id for conversation in conversations]
    file = await _run(parent, session, f"Exporting {what}", ids, out)
    session.announced.emit(f"Exported {what} to {file}" if file else "The export was cancelled.")


def _starting_folder(remembered: str | None) -> Path:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return next(
        Path(each) for each in (remembered, documents, Path.home(), ".") if each and Path(each).is_dir()
    )


async def _run(parent: QWidget, session: Session, heading: str, ids: list[str], out: str) -> Path | None:
    bar = QProgressBar(textVisible=False, maximum=0)
    dialog = Question(parent, heading, out, [], body=bar)
    dialog.open()
    loop, messages = asyncio.get_running_loop(), asyncio.Queue[object]()
    child = await session.tasks.write(lambda: Child(export, session.history.places, ids, out))
    child.listen(lambda message: loop.call_soon_threadsafe(messages.put_nowait, message))
    dialog.rejected.connect(lambda: child.send("cancel"))
    try:
        if not dialog.isVisible():
            child.send("cancel")
        while isinstance(message := await messages.get(), Progress):
            bar.setRange(0, message.total)
            bar.setValue(message.done)
        if isinstance(message, Path):
            return message
        if dialog.isVisible():
            raise RereadError(str(message or "The export stopped unexpectedly, and nothing was written."))
        return None
    finally:
        dialog.hide()
        dialog.deleteLater()
        # If the window is closing, the child still has to remove its half-written file.
        child.send("cancel")
        await session.tasks.write(lambda: child.stop(_CLEAN_UP_SECONDS))
