"""`export`."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import click

from reread.cli.common import is_path, opened_history, refresh_option, selection_options, warn_of
from reread.cli.output import json_output, progress_line, say
from reread.model.conversation import Conversation
from reread.reading.selection import Selection
from reread.reading.shelf import Shelf


@click.command()
@click.argument("targets", nargs=-1, metavar="[ID|PATH]...")
@click.option(
    "-o", "--output", "out", required=True, metavar="OUT", help="A file, a folder, or - for standard output."
)
@click.option("--all", "everything", is_flag=True, help="Every conversation in the library, or in the paths.")
@click.option("--format", "_format", type=click.Choice(["json"]), default="json", show_default=True)
@click.option("--family", is_flag=True, help="Also their parents, forks and continuations.")
@selection_options
@refresh_option
def export(
    targets: tuple[str, ...],
    out: str,
    everything: bool,
    family: bool,
    _format: str,
    selection: Selection,
    no_refresh: bool,
) -> None:
    """Export conversations, with their subagents, to one JSON file."""
    if not targets and not everything and selection == Selection():
        raise click.UsageError("Name a conversation or a path, or give --all or a filter.")
    if not out:
        raise click.UsageError("OUT is empty; give a file, a folder or -.")
    paths = [target for target in targets if is_path(target)]
    ids = [target for target in targets if target not in paths]
    with ExitStack() as stack:
        if paths and ids:
            paths.append(stack.enter_context(_as_path(ids, no_refresh=no_refresh)))
            ids = []
        history = stack.enter_context(opened_history(paths, no_refresh=no_refresh))

        def choose(shelf: Shelf) -> Sequence[Conversation]:
            named = [shelf.find(name) for name in ids]
            chosen = history.select(named if named and not everything else shelf.conversations, selection)
            return shelf.with_families(chosen) if family else chosen

        if not ids:
            warn_of(history.consistently(history.problems))
        with progress_line() as report:
            file = history.export(choose, json_output() if out == "-" else out, report)
    if file:
        say(str(file))


@contextmanager
def _as_path(ids: Sequence[str], *, no_refresh: bool) -> Iterator[str]:
    """Paths are read apart from the library, so conversations named beside them join them as an export."""
    with tempfile.TemporaryDirectory(prefix="reread-") as folder:
        with opened_history(no_refresh=no_refresh) as history:
            history.export(lambda shelf: [shelf.find(name) for name in ids], folder)
        yield folder
