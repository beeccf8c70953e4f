"""Scores how well a text answers a question by its words. No word is required, and rare ones count most."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from itertools import pairwise

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from reread.features.search import UNSPACED, words_of

_COMMON_WORDS = """
    a about again all also am an and any are as at be been before but by can could d did do does doing for from
    get go got had has have he her here him his how i if in into is it its just ll m me my of on one or our out
    re s say said she should so some t than that the their them then there these they this those to up us ve was
    we went were what when where which while who why will with would you your"""
_COMMON = frozenset(_COMMON_WORDS.split())
_ENDINGS = ("", "e", "s", "es", "ed", "ing", "er", "ion", "ation", "ment")
_RUN = re.compile(f"[{UNSPACED}]+")
_MOST_WORDS = 16
_LONGEST_TEXT = 20_000
# A text of this many words is neither favoured for being short nor held back for being long.
_USUAL_LENGTH = 60


@cache
def _stemmer() -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english")).build()


@lru_cache(maxsize=1 << 14)
def _stems_in(text: str) -> Counter[str]:
    """Counts the text's word stems. In scripts without spaces, each character and each pair is a word."""
    stems = _stemmer().analyze(" ".join(words_of(text)))
    return Counter([*stems, *(pair for run in _RUN.findall(text) for pair in _pairs(run))])


def stems_in(text: str) -> Counter[str]:
    return _stems_in(text[:_LONGEST_TEXT])


def _pairs(run: str) -> list[str]:
    return [f"{one} {other}" for one, other in pairwise(run)]


def spellings_in(question: str) -> dict[str, set[str]]:
    """Maps the stem of each uncommon word to its inflected forms, since the search index has no stems."""
    spellings: dict[str, set[str]] = {}
    for word in (word for word in words_of(_RUN.sub(" ", question)) if word not in _COMMON):
        for stem in _stemmer().analyze(word):
            forms = {word, *(start + ending for start in (stem, stem + stem[-1]) for ending in _ENDINGS)}
            spellings.setdefault(stem, set()).update(
                form for form in forms if _stemmer().analyze(form) == [stem]
            )
    for run in _RUN.findall(question):
        spellings |= {pair: {pair} for pair in _pairs(run) or [run]}
    return dict(list(spellings.items())[:_MOST_WORDS])


class Scorer:
    def __init__(self, counts: Mapping[str, int], total: int) -> None:
        """Weighs each stem of the question by `counts`: in how many of `total` texts it occurs."""
        # A word that occurs nowhere says little about any text, so it weighs half.
        self._weights = {
            stem: math.log(1 + (total + 1) / (count + 0.5)) / (1 if count else 2)
            for stem, count in counts.items()
        }

    def score(self, texts: Collection[Counter[str]]) -> tuple[float, list[str]]:
        """Returns a score from 0 to 1 and the stems that matched. Each stem counts where it is strongest."""
        best: dict[str, float] = {}
        for stems in texts:
            damping = 0.35 * (0.4 + 0.6 * stems.total() / _USUAL_LENGTH)
            for stem in self._weights.keys() & stems.keys():
                best[stem] = max(best.get(stem, 0), stems[stem] / (stems[stem] + damping))
        matched_weight = sum(self._weights[stem] * share for stem, share in best.items())
        return matched_weight / (sum(self._weights.values()) or 1), [
            stem for stem in self._weights if stem in best
        ]
