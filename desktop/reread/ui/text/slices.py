"""Cuts a long text into pieces that are quick to lay out."""

from bisect import bisect_right
from dataclasses import dataclass

_PREVIEW_LINES, _PREVIEW_CHARACTERS = 14, 1600


@dataclass(frozen=True, slots=True)
class Slices:
    text: str
    starts: list[int]
    # The number, from 0, of the line that each slice starts in; and last, the count of lines.
    lines: list[int]

    @staticmethod
    def of(text: str, *, is_prose: bool) -> "Slices":
        most_characters, most_lines = (40_000, 2000) if is_prose else (24_000, 400)
        starts, lines, start = [0], [0], 0
        while (end := _end_of_piece(text, start, most_characters, most_lines, is_prose=is_prose)) < len(text):
            lines.append(lines[-1] + text.count("\n", start, end))
            starts.append(start := end)
        lines.append(lines[-1] + text.count("\n", start) + (not text.endswith("\n")))
        return Slices(text, starts, lines)

    def __len__(self) -> int:
        return len(self.starts)

    def piece(self, index: int) -> str:
        return self.text[self.starts[index] : self.starts[index + 1] if index + 1 < len(self) else None]

    def index_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1


def preview_of(text: str) -> str:
    """Gives the start of the text, or all of it where hiding only a line or two would save no room."""
    if _end_of_piece(text, 0, _PREVIEW_CHARACTERS + 400, _PREVIEW_LINES + 4, is_prose=False) >= len(text):
        return text
    return text[: _end_of_piece(text, 0, _PREVIEW_CHARACTERS, _PREVIEW_LINES, is_prose=False)]


def _end_of_piece(text: str, start: int, most_characters: int, most_lines: int, *, is_prose: bool) -> int:
    end = min(len(text), start + most_characters)
    if text.count("\n", start, end) > most_lines:
        return end - len(text[start:end].split("\n", most_lines)[-1])
    if end == len(text):
        return end
    for boundary in ("\n\n", "\n", " ") if is_prose else ("\n", " "):
        if (at := text.rfind(boundary, start + most_characters // 2, end)) >= 0:
            return at + len(boundary)
    return end
