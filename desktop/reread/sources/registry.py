"""Every source. A file goes to the first that recognises it, so those that claim by layout come early."""

from reread.sources.claude_code.source import ClaudeCode
from reread.sources.source import Source

SOURCES: tuple[Source, ...] = (ClaudeCode(),)

_BY_NAME = {source.name: source for source in SOURCES}


def source_named(name: str) -> Source | None:
    """None for a source that only a later version knows, met in an export."""
    return _BY_NAME.get(name)
