"""Colours and fonts. Fusion draws the controls, from our own palettes."""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetrics, QIcon, QPalette
from PySide6.QtWidgets import QApplication

CHOICES = ("system", "light", "dark")
_RESOURCES = files("reread.resources")


@dataclass(frozen=True, slots=True)
class Colours:
    chrome: str
    listing: str
    page: str
    sunken: str
    bubble: str
    line: str
    hover: str
    selected: str
    text: str
    muted: str
    accent: str
    on_accent: str
    good: str
    bad: str
    warning: str
    added: str
    removed: str
    note: str
    found: str
    found_current: str
    purple: str


LIGHT = Colours(
    chrome="#f4f4f2",
    listing="#fafaf8",
    page="#ffffff",
    sunken="#f6f6f4",
    bubble="#f0f2f8",
    line="#e2e2de",
    hover="#ececea",
    selected="#e5ebfd",
    text="#1d1f24",
    muted="#636770",
    accent="#3558d6",
    on_accent="#ffffff",
    good="#17743a",
    bad="#c22c2c",
    warning="#935b00",
    added="#e4f5e9",
    removed="#fdeaea",
    note="#fff8e3",
    found="#ffeb9c",
    found_current="#ffc452",
    purple="#7c3fc4",
)
DARK = Colours(
    chrome="#151618",
    listing="#191a1d",
    page="#1d1e21",
    sunken="#232428",
    bubble="#252830",
    line="#303238",
    hover="#26272b",
    selected="#252c4a",
    text="#e6e7ea",
    muted="#9b9fa9",
    accent="#8fa6ff",
    on_accent="#14172a",
    good="#62cb8d",
    bad="#ff8a84",
    warning="#e5ad54",
    added="#18301f",
    removed="#3c1e1f",
    note="#2e2a1c",
    found="#54481a",
    found_current="#855c0b",
    purple="#c8a2ff",
)
_in_use = [LIGHT]


def colours() -> Colours:
    return _in_use[0]


@cache
def font(size: int = 13, weight: int = 400) -> QFont:
    result = QFont("Inter")
    result.setPixelSize(size)
    result.setWeight(QFont.Weight(weight))
    result.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    _without_ligatures(result)
    return result


@cache
def mono(size: int = 12) -> QFont:
    result = QFont("JetBrains Mono")
    result.setStyleHint(QFont.StyleHint.Monospace)
    result.setPixelSize(size)
    result.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    _without_ligatures(result)
    return result


def _without_ligatures(result: QFont) -> None:
    """A transcript's `->` and `!=` must look like what was written."""
    result.setFeature(QFont.Tag("calt"), 0)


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
    is_dark = (
        app.styleHints().colorScheme() == Qt.ColorScheme.Dark if choice == "system" else choice == "dark"
    )
    chosen = DARK if is_dark else LIGHT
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
