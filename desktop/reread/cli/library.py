"""`index`, `folders` and `list`."""

from collections import Counter
from collections.abc import Sequence

import click

from reread.cli.common import json_option, opened_history, refresh_option, selection_options, warn_of
from reread.cli.keeping import keep_copies, keep_while_indexing_words, tell_of_keeping, verify_copies
from reread.cli.output import counted, print_json, print_table, progress_line, say, short_time, warn
from reread.conversations.folders import checked_path
from reread.conversations.selection import Selection
from reread.features.keeping import Verify
from reread.history import History
from reread.model.conversation import Conversation
from reread.model.json_form import conversation_json, subagents_json
from reread.model.progress import ignore
from reread.model.projects import project_name


@click.command()
@click.argument("paths", nargs=-1, type=click.Path())
@click.option("--received", is_flag=True, help="The paths are someone else's history, to be kept apart.")
@json_option
def index(paths: tuple[str, ...], received: bool, as_json: bool) -> None:
    """Add folders, files or zips, and bring the library up to date."""
    with opened_history(no_refresh=True) as history:
        for path in [checked_path(path) for path in paths]:
            history.folders.add(path, received=received)
        with progress_line() as report:
            history.refresh(report)
            keep_while_indexing_words(history, report)
            history.embed(report)
        tell_of_keeping(history)
        snapshot, problems = history.consistently(lambda: (history.snapshot(), history.problems()))
        skipped = history.consistently(history.skipped)
        warn_of([*problems, *(each for each in skipped if each not in problems)])
        count, folders = len(snapshot.conversations), len(history.folders.all())
        if as_json:
            listed = [{"location": problem.location, "reason": problem.reason} for problem in problems]
            unread = [{"path": each.location, "reason": each.reason} for each in skipped]
            print_json({"conversations": count, "folders": folders, "problems": listed, "skipped": unread})
        else:
            say(f"{counted(count, 'conversation')} in {counted(folders, 'folder')}.")


@click.command()
@click.option(
    "--remove",
    metavar="PATH",
    type=click.Path(),
    help="Stop reading this folder, and erase it from the library.",
)
@json_option
@refresh_option
def folders(remove: str | None, as_json: bool, no_refresh: bool) -> None:
    """List or remove the folders that Reread reads."""
    with opened_history(no_refresh=no_refresh or remove is not None) as history:
        if remove is not None:
            removed = history.folders.removable(remove)
            history.remove_folder(remove)
            history.refresh()
            keep_copies(history, ignore)
            warn(f"Removed {removed.path}; its files stay. {history.keep_rules.after_removal(removed)}")
        snapshot = history.consistently(history.snapshot)
        counts = Counter(
            path
            for conversation in snapshot.conversations
            for path in {copy.folder for copy in conversation.copies}
        )
        rows = [
            {
                "path": folder.path,
                "received": folder.received,
                "usual": folder.usual,
                "conversations": counts[folder.path],
            }
            for folder in history.folders.all()
        ]
    if as_json:
        print_json(rows)
    elif rows:
        print_table(
            ("WHOSE", "CONVERSATIONS", "PATH"),
            (
                ("received" if row["received"] else "mine", str(row["conversations"]), str(row["path"]))
                for row in rows
            ),
        )
    else:
        warn("No folders. Add one with `reread index PATH`.")


@click.command("list")
@click.argument("paths", nargs=-1, type=click.Path())
@json_option
@selection_options
@refresh_option
def list_conversations(paths: tuple[str, ...], as_json: bool, selection: Selection, no_refresh: bool) -> None:
    """List conversations, newest first: the library's, or those in PATHS."""
    with opened_history(paths, no_refresh=no_refresh) as history:
        print_conversations(history, selection, as_json=as_json, is_of_paths=bool(paths))


@click.command()
@json_option
@refresh_option
def doctor(as_json: bool, no_refresh: bool) -> None:
    """Verify the kept copies, and print versions, folders, sources and problems, with no conversation text."""
    from reread.conversations.diagnostics import as_text

    with opened_history(no_refresh=no_refresh) as history:
        with progress_line() as progress:
            verify_copies(history, progress) if no_refresh else keep_copies(history, progress, Verify.ALL)
        report = history.diagnostics()
    print_json(report) if as_json else say(as_text(report))


def print_conversations(
    history: History, selection: Selection, *, as_json: bool, is_of_paths: bool = False
) -> None:
    conversations, problems = history.consistently(
        lambda: (history.select(history.snapshot().conversations, selection), history.problems())
    )
    warn_of(problems)
    if as_json:
        print_json(
            [
                conversation_json(conversation) | subagents_json(conversation) | _marks_of(conversation)
                for conversation in conversations
            ]
        )
    elif conversations:
        _print_table(conversations)
    elif selection != Selection():
        sources = ", ".join(
            sorted({conversation.copy.source for conversation in history.snapshot().conversations})
        )
        advice = f" The sources here are: {sources}." if selection.source and sources else ""
        warn(f"No conversation passes the filters.{advice}")
    elif is_of_paths:
        warn("Nothing there is a conversation in a format that Reread reads.")
    else:
        warn("No conversations were found. Add a folder with `reread index PATH`, or try `reread --demo`.")


def _marks_of(conversation: Conversation) -> dict[str, object]:
    return {
        "received": conversation.copy.received,
        "tags": conversation.tags,
        "pinned": conversation.is_pinned,
        "hidden": conversation.is_hidden,
        "kept": conversation.copy.metadata.kept,
    }


def _print_table(conversations: Sequence[Conversation]) -> None:
    print_table(
        ("ID", "UPDATED", "MESSAGES", "PROJECT", "TITLE"),
        (
            (
                conversation.id,
                short_time(conversation.copy.updated_at),
                f"{conversation.copy.message_count:>8,}",
                project_name(conversation.project)[:24],
                f"[kept: {kept}] {conversation.title}"
                if (kept := conversation.copy.metadata.kept)
                else conversation.title,
            )
            for conversation in conversations
        ),
    )
