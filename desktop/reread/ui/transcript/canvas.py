"""The widget that rows lie on."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

_SIDE_MARGIN, _WIDEST = 24, 900


class Canvas(QWidget):
    """Opaque, so that scrolling moves its pixels and paints only the strip that comes into sight."""

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def row_width(self) -> int:
        return max(200, min(self.width() - 2 * _SIDE_MARGIN + 10, _WIDEST))

    def row_left(self) -> int:
        return (self.width() - self.row_width() + 10) // 2
