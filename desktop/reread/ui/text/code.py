"""Writes code, output and diffs into a text block, coloured by Pygments."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QTextBlockFormat, QTextCharFormat, QTextCursor

from reread.conversations.plain_text import displayable
from reread.palette import colour_of
from reread.ui.text.block import Steps, TextBlock
from reread.ui.theme import colours, font, mono, text_size

if TYPE_CHECKING:
    from pygments.lexer import Lexer

STEP_CHARACTERS = 1200
_COLOURED_STEP_CHARACTERS = 700
_GUTTER = 44
_PLAIN_STEP_CHARACTERS = 4000
# Lexers backtrack, and generated text gains nothing from colour.
_LONG_LINE = re.compile(r"^.{600}", re.MULTILINE)
# Importing and compiling a lexer, or the patterns for links, takes longer than a frame.
loader = ThreadPoolExecutor(1, "loader")


def write_code(block: TextBlock, text: str, language: str = "", colour: str = "text") -> Steps:
    start_code(block)
    yield from insert_code(block.pen, displayable(text).rstrip("\n"), language, colour)


def write_aside(block: TextBlock, text: str, colour: str = "muted") -> Steps:
    block.pen.insertText(displayable(text), text_format(font(text_size(12)), getattr(colours(), colour)))
    yield from ()


def write_centred(block: TextBlock, text: str, colour: str) -> Steps:
    block.setAlignment(Qt.AlignmentFlag.AlignHCenter)
    yield from write_aside(block, text, colour)


def start_code(block: TextBlock) -> None:
    block.setTabStopDistance(29)
    block.pen.setBlockCharFormat(code_format(colours().text))
    lines = QTextBlockFormat()
    lines.setLineHeight(2, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
    block.pen.setBlockFormat(lines)


def insert_code(pen: QTextCursor, code: str, language: str, colour: str = "text") -> Steps:
    lexer = None
    if language and not _LONG_LINE.search(code):
        loading = lexer_for(language.lower()[-40:])
        while not loading.done():
            yield True
        lexer = loading.result()
    written = 0
    for text, name in _coloured_runs(code, lexer, colour):
        if written > (_COLOURED_STEP_CHARACTERS if lexer else _PLAIN_STEP_CHARACTERS):
            written = 0
            yield False
        pen.insertText(text, code_format(getattr(colours(), name)))
        written += len(text)


def write_diff(block: TextBlock, text: str, numbers: Sequence[int | None], language: str) -> Steps:
    """Writes lines that start with a space, `-` or `+`. Signs, numbers and tints are painted, so never copied."""
    raw_lines = text.removesuffix("\n").split("\n")
    lines = [displayable(line.removesuffix("\r")).replace("\n", " ") for line in raw_lines]
    tints = [{"+": colours().added, "-": colours().removed}.get(line[:1]) for line in lines]
    gutter = _GUTTER * text_size(12) // 12 if any(numbers) else 11
    start_code(block)
    indented = block.pen.blockFormat()
    indented.setLeftMargin(gutter + 15)
    indented.setTopMargin(0)
    block.pen.setBlockFormat(indented)

    def underlay(painter: QPainter, dirty: QRectF) -> None:
        layout = block.document().documentLayout()
        line = block.cursorForPosition(dirty.topLeft().toPoint()).block()
        painter.setFont(mono(text_size(12)))
        while line.isValid() and (area := layout.blockBoundingRect(line)).top() <= dirty.bottom():
            index = min(line.blockNumber(), len(lines) - 1)
            if tint := tints[index]:
                painter.fillRect(QRectF(0, area.top(), block.width(), area.height() + 2), QColor(tint))
            painter.setPen(QColor(colours().muted))
            if index < len(numbers) and numbers[index]:
                margin = QRectF(0, area.top(), gutter - 9, area.height())
                painter.drawText(margin, Qt.AlignmentFlag.AlignRight, str(numbers[index]))
            sign = QRectF(gutter, area.top(), 12, area.height())
            painter.drawText(sign, Qt.AlignmentFlag.AlignLeft, lines[index][:1])
            line = line.next()

    block.underlay = underlay
    yield from insert_code(block.pen, "\n".join(line[1:] for line in lines), language)


def code_format(colour: str) -> QTextCharFormat:
    return text_format(mono(text_size(12)), colour)


@cache
def text_format(in_font: QFont, colour: str) -> QTextCharFormat:
    """Gives a format that is shared, so copy it before changing it."""
    result = QTextCharFormat()
    result.setFont(in_font)
    result.setForeground(QColor(colour))
    return result


def _coloured_runs(code: str, lexer: "Lexer | None", plain: str) -> Iterator[tuple[str, str]]:
    if lexer is None:
        for start in range(0, len(code), STEP_CHARACTERS):
            yield code[start : start + STEP_CHARACTERS], plain
        return
    start, end, current = 0, 0, plain
    for _, token, text in lexer.get_tokens_unprocessed(code + "\n"):
        name = current if text.isspace() else colour_of(token) or plain
        if name != current or end - start > STEP_CHARACTERS:
            yield code[start:end], current
            start, current = end, name
        end += len(text)
    yield code[start:], current


@lru_cache(maxsize=256)
def lexer_for(language: str) -> "Future[Lexer | None]":
    """Starts loading the lexer for a language's name, or for a file's ending with its dot."""
    return loader.submit(_load_lexer, language)


def _load_lexer(language: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        if language.startswith("."):
            return get_lexer_for_filename(f"file{language}")
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
