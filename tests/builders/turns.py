"""The one fixture that every source has: `write_turns(folder, turns)` in the builder that is named after it.

For each pair of a prompt and an answer it writes the prompt, a call that succeeds and the answer. It returns the file.
"""

from importlib import import_module

from reread.sources.registry import SOURCES

# Each twice, because entries that look alike still need keys of their own.
TURNS = [("Café\u2028open?", "Yes 🙂")] * 2
WRITERS = {
    source.name: import_module(f"tests.builders.{source.name.replace('-', '_')}").write_turns
    for source in SOURCES
}
