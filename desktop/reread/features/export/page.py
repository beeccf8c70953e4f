"""Writes an export as one self-contained HTML page, with no scripts and no network requests."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from typing import IO

from jinja2 import Environment, StrictUndefined, Template
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from reread.conversations import plain_text
from reread.conversations.links import with_links
from reread.conversations.plain_text import SAFE_LINK, diff_of, displayable
from reread.features.export import readable
from reread.model.changes import FileChange, count_lines
from reread.palette import DARK, LIGHT, colour_of
from reread.sources.export.writer import Forms

# Lexers backtrack, so long code stays plain.
_MOST_COLOURED = 20_000


def write_page(out: IO[bytes], conversations: Iterable[Forms], title: str) -> None:
    out.writelines(piece.encode() for piece in _template().generate(conversations=conversations, title=title))


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_shown
    )
    environment.globals |= {
        "readable": readable,
        "plain_text": plain_text,
        "palettes": [asdict(LIGHT), asdict(DARK)],
        "prose": lambda text: Markup(_parser().render(displayable(text))),
        "diff_rows": _diff_rows,
        "count_lines": count_lines,
    }
    return environment.from_string(files("reread.resources").joinpath("export.html").read_text("utf-8"))


def _shown(value: object) -> object:
    return displayable(value) if type(value) is str else value


def _diff_rows(changes: Sequence[FileChange]) -> Iterable[tuple[str, int | None]]:
    text, numbers = diff_of(changes)
    return zip(text.split("\n"), numbers, strict=False)


class _Guarded(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(SAFE_LINK.match(url))


@cache
def _parser() -> MarkdownIt:
    parser = with_links(_Guarded("js-default", {"breaks": True, "highlight": _coloured}))
    parser.add_render_rule("image", _picture_as_link)
    return parser


def _picture_as_link(_renderer: object, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    return f'<a href="{escape(tokens[index].attrs["src"])}">[image: {escape(tokens[index].content)}]</a>'


def _coloured(code: str, language: str, _attributes: str) -> str:
    if len(code) > _MOST_COLOURED or (lexer := _lexer(language)) is None:
        return ""
    runs = groupby(lexer.get_tokens_unprocessed(code), lambda token: colour_of(token[1]))
    texts = ((colour, escape("".join(token[2] for token in tokens))) for colour, tokens in runs)
    return "".join(f'<span class="{colour}">{text}</span>' if colour else text for colour, text in texts)


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
