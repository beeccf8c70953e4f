from .indexer import SearchIndexer
from .parts import NOTE, TITLE, MatchPosition, parts_of
from .queries import Scope
from .search import Hit, Results, Search
from .searcher import Searcher
from .snippets import snippet_at
from .syntax import Query, parse_query, without_exclusions
from .text_finder import TextFinder
from .words import UNSPACED, WordFilter, words_of

__all__ = [
    "NOTE",
    "TITLE",
    "UNSPACED",
    "Hit",
    "MatchPosition",
    "Query",
    "Results",
    "Scope",
    "Search",
    "SearchIndexer",
    "Searcher",
    "TextFinder",
    "WordFilter",
    "parse_query",
    "parts_of",
    "snippet_at",
    "without_exclusions",
    "words_of",
]
