"""Holds the colours and fonts in use. Fusion draws the controls, from our own palettes."""

from functools import cache, lru_cache
from importlib.resources import files
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetrics, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from reread.palette import DARK, LIGHT, Colours

CHOICES = ("system", "light", "dark")
# How many pixels each choice adds to the transcript's text.
TEXT_SIZES = {"small": -1, "normal": 0, "large": 2, "largest": 5}
_RESOURCES = files("reread.resources")


_in_use = [LIGHT]
_growth = [0]


def colours() -> Colours:
    return _in_use[0]


def text_size(size: int) -> int:
    """Gives a font size of the transcript, changed by the user's choice of text size."""
    return size + _growth[0]


def set_text_size(choice: str) -> None:
    _growth[0] = TEXT_SIZES[choice]


@cache
def font(size: int = 13, weight: int = 400) -> QFont:
    result = _new_font("Inter", size)
    result.setWeight(QFont.Weight(weight))
    return result


@cache
def mono(size: int = 12) -> QFont:
    result = _new_font("JetBrains Mono", size)
    result.setStyleHint(QFont.StyleHint.Monospace)
    return result


def _new_font(family: str, size: int) -> QFont:
    result = QFont(family)
    result.setPixelSize(size)
    result.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    # No ligatures: a transcript's `->` and `!=` must look like what was written.
    result.setFeature(QFont.Tag("calt"), 0)
    return result


@lru_cache(maxsize=2048)
def text_width(text: str, in_font: QFont) -> int:
    return QFontMetrics(in_font).horizontalAdvance(text) + 1


def install(app: QApplication) -> None:
    for file in (_RESOURCES / "fonts").iterdir():
        if file.name.endswith((".otf", ".ttf")):
            QFontDatabase.addApplicationFont(str(file))
    app.setStyle("Fusion")
    app.setFont(font())
    app.setWindowIcon(QIcon(str(_RESOURCES / "icons" / "reread.svg")))


def apply(choice: str) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    is_system_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
    chosen = DARK if choice == "dark" or (choice == "system" and is_system_dark) else LIGHT
    if chosen is colours() and app.styleSheet():
        return
    _in_use[0] = chosen
    app.setPalette(_palette(chosen))
    names = {name: getattr(chosen, name) for name in Colours.__slots__}
    icons = str(_RESOURCES / "icons").replace("\\", "/")
    app.setStyleSheet(Template((_RESOURCES / "window.qss").read_text("utf-8")).substitute(names, icons=icons))


def _palette(chosen: Colours) -> QPalette:
    palette = QPalette(QColor(chosen.page), QColor(chosen.chrome))
    role = QPalette.ColorRole
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for colour, roles in (
        (chosen.text, texts),
        (chosen.page, (role.Base, role.Button, role.ToolTipBase)),
        (chosen.sunken, (role.AlternateBase,)),
        (chosen.muted, (role.PlaceholderText,)),
        (chosen.accent, (role.Link, role.Highlight, role.Accent)),
        (chosen.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.muted))
    return palette
