"""Shows a transcript's images. Each is checked, then decoded off the UI thread; a linked one is never fetched."""

from collections.abc import Callable

from PySide6.QtCore import QBuffer, QByteArray, QRect, QSize, Qt
from PySide6.QtGui import QImage, QImageReader, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from reread.model import limits
from reread.model.entries import Image
from reread.ui.formatting import tooltip
from reread.ui.theme import colours
from reread.ui.transcript.context import RowContext
from reread.ui.widgets.painting import draw_box, draw_spans, muted

_FORMATS = (b"png", b"jpeg", b"gif", b"webp", b"bmp")
_LARGEST_SHOWN = QSize(720, 420)


def decode(data: bytes, pixel_ratio: float) -> QImage | str:
    """Gives the image at the size that it is shown in, or why there is none."""
    buffer = QBuffer()
    buffer.setData(QByteArray(data))
    buffer.open(QBuffer.OpenModeFlag.ReadOnly)
    reader = QImageReader(buffer)
    if reader.format().data() not in _FORMATS:
        return "its format is not one that Reread shows"
    size, largest = reader.size(), _LARGEST_SHOWN * pixel_ratio
    if size.width() * size.height() > limits.IMAGE_PIXELS:
        return limits.IMAGE_TOO_LARGE
    is_shrunk = size.width() > largest.width() or size.height() > largest.height()
    if is_shrunk:
        reader.setScaledSize(size.scaled(largest, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1)))
    image = reader.read()
    image.setDevicePixelRatio(pixel_ratio if is_shrunk else 1)
    return "it is damaged" if image.isNull() else image


class Picture(QWidget):
    def __init__(self, parent: QWidget, image: Image, context: RowContext) -> None:
        super().__init__(parent)
        self.image: QImage | None = None
        self._describe("Image")
        if digest := image.digest:
            ratio, pages = self.devicePixelRatioF(), context.transcript.pages
            context.tasks.start(self._load(context, lambda: decode(pages.blob(digest), ratio)))
        else:
            self._describe(f"Linked image, not fetched: {image.url}" if image.url else "Image not stored")

    def fit(self, width: int) -> int:
        size = QSize(width, 28)
        if self.image:
            size = self.image.deviceIndependentSize().toSize()
            if size.width() > width:
                size.scale(width, size.height(), Qt.AspectRatioMode.KeepAspectRatio)
        self.resize(size)
        return size.height()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(self.rect(), self.image)
            else:
                draw_box(painter, self.rect(), None, colours().line)
                span = muted(self.accessibleName())
                draw_spans(painter, QRect(10, 0, self.width() - 20, self.height()), [span])

    def _describe(self, text: str) -> None:
        self.setAccessibleName(text)
        self.setToolTip(tooltip(text))

    async def _load(self, context: RowContext, decode_it: Callable[[], QImage | str]) -> None:
        decoded = await context.tasks.read(decode_it)
        if isValid(self):
            if isinstance(decoded, str):
                self._describe(f"Image not shown: {decoded}.")
            else:
                self.image = decoded
            self.update()
            context.changed()
