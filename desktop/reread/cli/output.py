"""Prints data to standard output, and progress and warnings to standard error, with control codes escaped."""

import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, cast

import click
import orjson

from reread.model import times
from reread.model.entries import Json
from reread.model.progress import Progress, Report

# Escape codes and direction overrides would let a transcript redraw the terminal.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# JSON escapes only the controls below U+0020 by itself.
_CONTROLS_IN_JSON = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNBOUNDED_WIDTH = 10_000


class _TerminalJson(io.RawIOBase):
    def write(self, data: Json) -> int:
        text = _CONTROLS_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", bytes(data).decode())
        sys.stdout.buffer.write(text.encode())
        return len(data)


def json_output() -> IO[bytes]:
    """Returns standard output for JSON. On a terminal, each write must hold whole characters."""
    return cast("IO[bytes]", _TerminalJson()) if sys.stdout.isatty() else sys.stdout.buffer


def escape_controls(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    click.echo(escape_controls(text))


def warn(text: str) -> None:
    click.echo(escape_controls(text), err=True)


def print_json(value: Json) -> None:
    json_output().write(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints aligned columns. On a terminal the last is cut to fit; the others, such as IDs, never are."""
    from rich.cells import cell_len, set_cell_size

    cells = [[re.sub("[\t\n]", " ", escape_controls(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    room = _terminal_width() - sum(widths[:-1]) - 2 * (len(widths) - 1)
    lines = []
    for *first, last in cells:
        if cell_len(last) > room >= 20:
            last = set_cell_size(last, room - 1) + "…"
        lines.append("  ".join([*map(set_cell_size, first, widths), last]).rstrip())
    click.secho(lines[0], bold=True)
    if lines[1:]:
        click.echo("\n".join(lines[1:]))


def short_time(at: int | None) -> str:
    return "" if at is None else times.local(at).strftime("%Y-%m-%d %H:%M")


@contextmanager
def progress_line() -> Iterator[Report]:
    """Yields a callback that shows progress on a terminal, and erases the line afterwards."""
    is_shown = sys.stderr.isatty()

    def report(progress: Progress) -> None:
        if is_shown:
            click.echo(
                f"\r\x1b[K{progress.label} {progress.done:,} of {progress.total:,}", nl=False, err=True
            )

    try:
        yield report
    finally:
        if is_shown:
            click.echo("\r\x1b[K", nl=False, err=True)


def _terminal_width() -> int:
    import shutil

    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNBOUNDED_WIDTH
