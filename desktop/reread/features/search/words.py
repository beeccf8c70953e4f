"""Splits text into words, in the same way for indexing and for queries."""

import re
import unicodedata
from functools import cache, lru_cache
from os.path import commonprefix
from string import ascii_letters

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from reread.features.search.syntax import Query, Term
from reread.model.terminal_codes import without_terminal_codes

# Thai, Chinese, Japanese and Korean: each character is a word, so that any run of them is found as a phrase.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_COMBINING = re.compile("[\u0300-\u036f]")
# With every letter turned into "A" or "a", a later part has a fixed start, which `re` finds three times as fast.
_CASES = bytes.maketrans(ascii_letters.encode(), b"a" * 26 + b"A" * 26)
_LATER_PART = re.compile(rb"Aaa(?<=[Aa]Aaa)a*")
_ASCII = bytes(range(128))
_LONGEST_WORD_BYTES = 200
_LONGEST_TITLE = 200


@cache
def analyzer() -> TextAnalyzer:
    """Returns the analyzer that splits `prepared` text into words."""
    return TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(_LONGEST_WORD_BYTES)).build()


def prepared(text: str) -> str:
    """Normalises text, and takes away case and accents. Tantivy would do so word by word, at more cost."""
    text = without_terminal_codes(text)
    if text.isascii():
        return text.lower()
    # Most such text is ASCII but for an arrow or a dash, so the rest is set aside before looking.
    data = text.encode().lower()
    text, rare = data.decode(), data.translate(None, _ASCII).decode()
    if _COMBINING.search(rare) or not unicodedata.is_normalized("NFKC", rare):
        rare = text = unicodedata.normalize("NFKC", text)
    for letter in set(rare):
        if (plain := _plain_letter(letter)) != letter:
            text = text.replace(letter, plain)
    if _UNSPACED_RUN.search(rare):
        text = _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)
    return text


@cache
def _plain_letter(letter: str) -> str:
    # In lower case, the Turkish İ gets a combining dot, which would split its word.
    return _COMBINING.sub("", _folding().analyze(letter)[0]) if letter.isalnum() else letter


@cache
def _folding() -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.lowercase()).filter(Filter.ascii_fold()).build()


def words_of(text: str) -> list[str]:
    return analyzer().analyze(prepared(text))


def later_parts(text: str) -> str:
    """Gives the words that follow another within an identifier, such as "config" in `parseConfig`."""
    data = text.encode()
    found = _LATER_PART.finditer(data.translate(_CASES))
    return b" ".join({data[part.start() : part.end()] for part in found}).lower().decode()


class WordFilter:
    """Tells whether a text that is not in the index has a query's words, as the index would."""

    def __init__(self, query: Query) -> None:
        groups = ([*filter(None, map(_needle, group))] for group in query.groups)
        self._needed = [*filter(None, groups)]
        self._excluded = [*filter(None, map(_needle, query.excluded))]

    def longest_sure_word(self) -> str:
        """Gives the longest run of letters that every text with the query's words has, which may be empty."""
        return max(" ".join(map(commonprefix, self._needed)).split(), key=len, default="")

    def has_terms(self, text: str) -> bool:
        words = _words_to_test(text)
        return all(any(needle in words for needle in group) for group in self._needed)

    def has_excluded(self, text: str) -> bool:
        words = _words_to_test(text) if self._excluded else ""
        return any(needle in words for needle in self._excluded)


def _needle(term: Term) -> str:
    words = " ".join(words_of(term.text))
    return words and f" {words}{'' if term.is_open else ' '}"


def _words_to_test(text: str) -> str:
    return (_spaced_title if len(text) <= _LONGEST_TITLE else _spaced)(text)


def _spaced(text: str) -> str:
    return f" {' '.join(words_of(text))} "


# Every title is tested again at each key that is typed.
_spaced_title = lru_cache(maxsize=1 << 16)(_spaced)
