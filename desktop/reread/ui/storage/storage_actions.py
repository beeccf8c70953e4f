from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from reread.model.conversation import Conversation
from reread.ui.commands import Commands
from reread.ui.reader import Reader
from reread.ui.session import Session


class StorageActions(QObject):
    def __init__(
        self,
        window: QWidget,
        session: Session,
        commands: Commands,
        reader: Reader,
        chosen: Callable[[], list[Conversation]],
    ) -> None:
        super().__init__(window)
