"""Options and steps that several commands share."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from functools import wraps
from typing import Any

import click

from reread.cli.keeping import keep_copies, tell_of_keeping
from reread.cli.output import harmless, progress_line, warn
from reread.conversations.selection import Selection
from reread.conversations.source_info import source_names
from reread.history import History
from reread.model import times
from reread.model.conversation import Problem
from reread.model.errors import Busy, Cancelled, RereadError
from reread.places import Places

Command = Callable[..., None]
# A turn lasts about a second.
_PATIENCE_SECONDS = 30
# Whoever is keeping copies for longer than this will come to the same conversations.
_KEEPING_PATIENCE_SECONDS = 2
_MOST_WARNINGS = 10
_SOURCE_NAMES = click.Choice(source_names(), case_sensitive=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
refresh_option = click.option("--no-refresh", is_flag=True, help="Use the library as it is.")


class Moment(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "date"

    def __init__(self, of_day: Callable[[date], int]) -> None:
        self._of_day = of_day

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            if len(value) <= len("2026-03-02"):
                return self._of_day(date.fromisoformat(value))
            return round(datetime.fromisoformat(value).timestamp() * 1000)
        except (ValueError, OverflowError, OSError):
            self.fail(f"{value!r} is not a date such as 2026-03-02 or 2026-03-02T14:00.", param, ctx)


def selection_options(command: Command) -> Command:
    """Gives the command a `selection`."""

    @click.option(
        "--source", type=_SOURCE_NAMES, metavar="NAME", help="Only this source, such as claude-code."
    )
    @click.option("--project", metavar="PATH", help="Only this project: its path, or its folder's name.")
    @click.option("--tag", metavar="TAG", help="Only with this tag.")
    @click.option(
        "--since", type=Moment(times.start_of_day), help="Only with a message on or after this local date."
    )
    @click.option(
        "--until", type=Moment(times.end_of_day), help="Only with a message on or before this local date."
    )
    @wraps(command)
    def with_selection(**options: Any) -> None:
        filters = {name: options.pop(name) for name in ("source", "project", "tag", "since", "until")}
        command(selection=Selection(**filters), **options)

    return with_selection


def is_path(argument: str) -> bool:
    return os.path.lexists(argument)


@contextmanager
def opened_history(
    paths: Sequence[str] = (), *, no_refresh: bool = False, with_search: bool = False
) -> Iterator[History]:
    """The user's library brought up to date, with copies kept; or, given paths, those alone."""
    with History(Places.of_user()) as history:
        if paths:
            with history.of_paths(paths) as apart:
                _refresh(apart, with_search=with_search)
                yield apart
        else:
            if not no_refresh:
                _refresh(history, with_search=with_search, keeps=True)
                tell_of_keeping(history)
            yield history


def warn_of(problems: Sequence[Problem]) -> None:
    for problem in problems[:_MOST_WARNINGS]:
        warn(f"Warning: {problem.location}: {problem.reason.removesuffix('.')}.")
    if len(problems) > _MOST_WARNINGS:
        warn(
            f"Warning: {len(problems) - _MOST_WARNINGS:,} more problems are listed in the window's Problems panel."
        )


def _refresh(history: History, *, with_search: bool, keeps: bool = False) -> None:
    """Takes turns with any other process that is indexing, since part of an answer would pass for all of it."""
    try:
        with progress_line() as report:
            history.refresh(report, _PATIENCE_SECONDS)
            if keeps:
                keep_copies(history, report, patience=_KEEPING_PATIENCE_SECONDS)
            if with_search:
                history.refresh_search(report, _PATIENCE_SECONDS)
    except Busy as busy:
        raise RereadError(
            f"Another Reread process has held the library for {_PATIENCE_SECONDS} seconds; "
            "end it, or give --no-refresh for what has been read so far."
        ) from busy


def confirm(question: str, flag: str, *, is_given: bool) -> None:
    if is_given:
        return
    sys.stdout.flush()
    click.echo(f"{harmless(question)} [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer:
        raise RereadError(f"No answer was given, so nothing was written; {flag} answers yes.")
    if answer.strip().lower() not in ("y", "yes"):
        raise Cancelled
