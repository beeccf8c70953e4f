from .finding import Finding
from .indexer import SearchIndexer
from .parts import NOTE, TITLE, Spot, parts_of
from .queries import Scope
from .search import Hit, Results, Search
from .searcher import Searcher
from .snippets import snippet_at
from .syntax import Query, parse_query, without_exclusions
from .words import UNSPACED, WordFilter, words_of

__all__ = [
    "NOTE",
    "TITLE",
    "UNSPACED",
    "Finding",
    "Hit",
    "Query",
    "Results",
    "Scope",
    "Search",
    "SearchIndexer",
    "Searcher",
    "Spot",
    "WordFilter",
    "parse_query",
    "parts_of",
    "snippet_at",
    "without_exclusions",
    "words_of",
]
