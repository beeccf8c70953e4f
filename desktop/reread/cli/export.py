"""`export`."""

import sys
from collections.abc import Sequence

import click

from reread.cli.common import is_path, opened_history, refresh_option, selection_options, warn_of
from reread.cli.output import progress_line, say
from reread.model.conversation import Conversation
from reread.reading.folders import checked_path
from reread.reading.selection import Selection
from reread.reading.shelf import Shelf


@click.command()
@click.argument("targets", nargs=-1, metavar="[ID|PATH]...")
@click.option(
    "-o", "--output", "out", required=True, metavar="OUT", help="A file, a folder, or - for standard output."
)
@click.option("--all", "everything", is_flag=True, help="Every conversation in the library.")
@click.option("--format", "_format", type=click.Choice(["json"]), default="json", show_default=True)
@selection_options
@refresh_option
def export(
    targets: tuple[str, ...], out: str, everything: bool, _format: str, selection: Selection, no_refresh: bool
) -> None:
    """Export conversations, with their subagents, to one JSON file."""
    if not targets and not everything and selection == Selection():
        raise click.UsageError("Name a conversation or a path, or give --all or a filter.")
    paths = [target for target in targets if is_path(target)]
    ids = [target for target in targets if target not in paths]
    if paths and ids:
        paths, ids = _with_files_of(ids, paths, no_refresh=no_refresh)
    with opened_history(paths, no_refresh=no_refresh) as history:

        def choose(shelf: Shelf) -> Sequence[Conversation]:
            named = [shelf.find(name) for name in ids]
            if paths and ids:
                given = {checked_path(target) for target in targets if is_path(target)}
                named += [
                    found for found in shelf.conversations if any(c.folder in given for c in found.copies)
                ]
            return history.select(named or shelf.conversations, selection)

        if not ids:
            warn_of(history.consistently(history.problems))
        with progress_line() as report:
            file = history.export(choose, sys.stdout.buffer if out == "-" else out, report)
        if file:
            say(str(file))


def _with_files_of(ids: list[str], paths: list[str], *, no_refresh: bool) -> tuple[list[str], list[str]]:
    """Paths are read apart from the library, so conversations named beside them are read there too."""
    with opened_history(no_refresh=no_refresh) as history:
        shelf = history.consistently(history.shelf)
    named = [shelf.find(name) for name in ids]
    files = [found.copy.files[0].partition("!/")[0] for found in shelf.with_subagents(named)]
    return list(dict.fromkeys([*paths, *files])), [
        f"{found.copy.source}:{found.copy.native_id}" for found in named
    ]
