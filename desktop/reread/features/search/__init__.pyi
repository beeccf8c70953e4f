from .finding import Finding
from .indexer import SearchIndexer
from .parts import NOTE, TITLE, Spot, parts_of
from .queries import Scope
from .search import Hit, Results, Search
from .searcher import Searcher
from .snippets import snippet_at
from .syntax import Query, Term, parse_query, without_exclusions
from .words import UNSPACED, words_of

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
    "Term",
    "parse_query",
    "parts_of",
    "snippet_at",
    "without_exclusions",
    "words_of",
]
