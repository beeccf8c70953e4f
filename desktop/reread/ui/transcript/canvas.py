"""The widget that rows lie on."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from reread.ui.text.spares import SpareBlocks


class Canvas(QWidget):
    """Opaque, so that scrolling moves its pixels and paints only the strip that comes into sight."""

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.spares = SpareBlocks(self)
