"""Defines the options of an export and the report of its result."""

from dataclasses import dataclass, field
from pathlib import Path

from reread.features.redaction import Finding

SUFFIXES = {"json": ".json", "markdown": ".md", "html": ".html", "zip": ".zip"}
PARTS = ("archives", "branches", "thinking", "output", "images", "notes")
# In a redacted export: images cannot be scanned, and notes are written for oneself.
ONLY_WHEN_ASKED = ("images", "notes")
# The settings that hold the user's own words and patterns to redact.
WORDS, PATTERNS = "redaction_words", "redaction_patterns"


@dataclass(frozen=True, slots=True)
class Options:
    format: str = "json"
    # Of `PARTS`.
    left_out: frozenset[str] = frozenset()
    # Or "family", or "none".
    related: str = "subagents"
    has_raw: bool = False
    is_one_each: bool = False
    # The positions of the entries that are wanted, of one conversation.
    span: range | None = None
    redacts: bool = False
    words: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    # The values of findings that are to stay.
    spared: frozenset[str] = frozenset()


@dataclass(slots=True)
class Outcome:
    files: list[Path] = field(default_factory=list)
    # A sentence for each conversation that is not in them.
    failures: list[str] = field(default_factory=list)
    removed: list[Finding] = field(default_factory=list)
    # In an export that was not redacted.
    likely_secrets: list[Finding] = field(default_factory=list)
