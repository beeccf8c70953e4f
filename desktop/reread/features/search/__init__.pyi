from .finding import Finding
from .indexer import SearchIndexer
from .parts import NOTE, TITLE, Spot, parts_of
from .queries import Scope
from .search import Hit, Results, Search
from .searcher import Searcher
from .snippets import snippet_at
from .syntax import parse_query
from .words import UNSPACED, words_of

__all__ = [
    "NOTE",
    "TITLE",
    "UNSPACED",
    "Finding",
    "Hit",
    "Results",
    "Scope",
    "Search",
    "SearchIndexer",
    "Searcher",
    "Spot",
    "parse_query",
    "parts_of",
    "snippet_at",
    "words_of",
]
