"""Small controls that never take their text for markup."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QKeyCombination, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QFormLayout,
    QFrame,
    QLabel,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from reread.ui.formatting import tooltip
from reread.ui.theme import colours, font, text_width
from reread.ui.widgets.keyboard import ENTER_KEYS
from reread.ui.widgets.painting import Span, draw_box, draw_spans

W = TypeVar("W", bound=QWidget)
_CTRL_E = QKeyCombination(Qt.KeyboardModifier.ControlModifier, Qt.Key.Key_E)


def label(
    text: str = "", *, style: str = "", size: int = 13, weight: int = 400, wraps: bool = False
) -> QLabel:
    result = QLabel()
    result.setTextFormat(Qt.TextFormat.PlainText)
    result.setText(text)
    result.setObjectName(style)
    result.setFont(font(size, weight))
    result.setWordWrap(wraps)
    return result


def button(text: str, act: Callable[[], object], *, style: str = "", name: str = "") -> QPushButton:
    """`name` is for a button whose text is only a symbol."""
    result = QPushButton(text)
    result.setObjectName(style)
    result.setAutoDefault(False)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.setAccessibleName(name)
    result.setToolTip(name)
    result.clicked.connect(lambda: act())
    return result


def named(widget: W, name: str) -> W:
    """For screen readers."""
    widget.setAccessibleName(name)
    return widget


def styled_frame(style: str) -> QFrame:
    frame = QFrame()
    frame.setObjectName(style)
    return frame


def arrange(
    layout: QBoxLayout,
    *items: QWidget | QBoxLayout | None,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
    spacing: int = 0,
) -> QBoxLayout:
    """None stands for stretch."""
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout


def add_field(form: QFormLayout, caption: str, field: QWidget) -> None:
    """With its caption level with its text."""
    form.addRow(caption, field)
    field.ensurePolished()
    form.labelForField(field).setMinimumHeight(field.sizeHint().height())


class QueryBox(QLineEdit):
    """On X11 a line edit would take Ctrl+E, which exports, for End."""

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            return event.keyCombination() != _CTRL_E and super().event(event)
        return super().event(event)


class ElidedLabel(QLabel):
    def __init__(
        self, in_font: QFont, *, is_muted: bool = False, elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight
    ) -> None:
        super().__init__()
        self._is_muted, self._elide = is_muted, elide
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(in_font)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            colour = colours().muted if self._is_muted else colours().text
            draw_spans(painter, self.rect(), [Span(self.text(), self.font(), colour, elide=self._elide)])


class PaintedButton(QAbstractButton):
    """A button that draws itself, and answers Enter as well as Space."""

    def __init__(self, parent: QWidget | None, act: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.clicked.connect(lambda: act())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.click()
        elif event.key() == Qt.Key.Key_Space:
            super().keyPressEvent(event)
        else:
            event.ignore()

    def draw_focus(self, painter: QPainter) -> None:
        if self.hasFocus():
            draw_box(painter, self.rect(), None, colours().accent, 5)


class Link(PaintedButton):
    PADDING = 4

    def __init__(
        self,
        parent: QWidget | None,
        text: str,
        act: Callable[[], object],
        *,
        tip: str = "",
        is_quiet: bool = False,
    ) -> None:
        super().__init__(parent, act)
        self._is_quiet = is_quiet
        self.setFont(font(12))
        self.setToolTip(tooltip(tip))
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.relabel(text)

    def relabel(self, text: str) -> None:
        self.setText(text)
        self.resize(self.sizeHint())

    def sizeHint(self) -> QSize:
        return QSize(
            text_width(self.text(), self.font()) + 2 * self.PADDING, QFontMetrics(self.font()).height() + 5
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        is_muted = not self.isEnabled() or (self._is_quiet and not self.underMouse())
        span = Span(self.text(), self.font(), colours().muted if is_muted else colours().accent)
        with QPainter(self) as painter:
            draw_spans(painter, self.rect().adjusted(self.PADDING, 0, 0, 0), [span])
            self.draw_focus(painter)


class Banner(QFrame):
    """A line of words above the transcript, with links. It is hidden while it has nothing to say."""

    def __init__(self, offers: dict[str, Callable[[], object]]) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.text = label(style="muted", size=12, wraps=True)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.links = {text: Link(None, text, act) for text, act in offers.items()}
        row = QBoxLayout(QBoxLayout.Direction.LeftToRight, self)
        arrange(row, self.text, *self.links.values(), margins=(20, 3, 16, 4), spacing=6).setStretch(0, 1)
        self.hide()

    def say(self, text: str) -> None:
        self.text.setText(text)
        self.setVisible(bool(text))


class Placeholder(QWidget):
    """What an empty, loading or failed pane says, and what can be done about it."""

    def __init__(self) -> None:
        super().__init__()
        self.title = label(size=15, weight=600, wraps=True)
        self.advice = label(style="muted", wraps=True)
        self._buttons = QBoxLayout(QBoxLayout.Direction.LeftToRight)
        self._offered: list[QPushButton] = []
        arrange(self._buttons, None, None, spacing=8)
        for line in (self.title, self.advice):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        column = QBoxLayout(QBoxLayout.Direction.TopToBottom, self)
        arrange(
            column, None, self.title, self.advice, self._buttons, None, margins=(24, 0, 24, 40), spacing=10
        )

    def say(
        self, title: str, advice: str = "", offers: dict[str, Callable[[], object]] | None = None
    ) -> None:
        """The first offer is the one to take."""
        if (title, advice) == (self.title.text(), self.advice.text()):
            return
        self.title.setText(title)
        self.advice.setText(advice)
        for old in self._offered:
            old.hide()
            old.deleteLater()
        self._offered = [
            button(text, act, style="" if index else "primary")
            for index, (text, act) in enumerate((offers or {}).items())
        ]
        for index, offer in enumerate(self._offered, 1):
            self._buttons.insertWidget(index, offer)
