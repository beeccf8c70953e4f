"""The `reread` command."""

import gc
import io
import os
import sys

import click

from reread import __version__
from reread.cli.compact import compact
from reread.cli.export import export
from reread.cli.library import folders, index, list_conversations
from reread.cli.output import warn
from reread.cli.search import search
from reread.cli.show import show
from reread.cli.window import open_conversation, view
from reread.model.errors import RereadError, reason_of


class _Commands(click.Group):
    """Without a command's name, the arguments are those of `view`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and (
            not args or args[0] not in {*self.commands, "--help", "-h", "--version"}
        ):
            args = ["view", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="reread %(version)s")
def reread() -> None:
    """Read, search and export the history of AI chats and coding agents.

    With no command, `reread [PATH]... [--demo] [--screenshot FILE]` opens the window.
    """


for _command in (view, open_conversation, index, folders, list_conversations, show, search, export, compact):
    reread.add_command(_command)


def run() -> None:
    # Parsing makes millions of objects and next to no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            reread(prog_name="reread")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except RereadError as error:
        warn(str(error))
    except OSError as error:
        warn(f"{error.filename or 'A file'} cannot be used: {reason_of(error)}.")
    sys.exit(1)
