"""Completes conversation IDs in the shell. It is loaded only while a shell is completing."""

import re
from contextlib import suppress

import click
from click.shell_completion import BashComplete, CompletionItem, add_completion_class

from reread.cli.output import escape_controls
from reread.history import History
from reread.model.errors import RereadError
from reread.places import Places

# An ID comes from a transcript, and bash would put it on the command line unquoted.
_SAFE_IN_A_SHELL = re.compile(r"\w[\w.:~@+/-]*")


def offer_conversations(command: click.Command) -> None:
    """Adds ID completion to each of the command's arguments whose usage says ID."""
    for parameter in command.params:
        if "ID" in (names := re.findall(r"\w+", parameter.metavar or "")):
            parameter.type = _ConversationName(may_be_path="PATH" in names)


class _ConversationName(click.types.StringParamType):
    def __init__(self, *, may_be_path: bool) -> None:
        self._may_be_path = may_be_path

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        items = [
            CompletionItem(name, help=" ".join(escape_controls(title).split()))
            for name, title in _titles_by_name(incomplete).items()
            if _SAFE_IN_A_SHELL.fullmatch(name)
        ]
        # Bash can offer words or files, but not both at once.
        return items or ([CompletionItem(incomplete, type="file")] if self._may_be_path else [])


def _titles_by_name(start: str) -> dict[str, str]:
    """Returns titles by the IDs with this start, or else by such native ids. It does not refresh the library."""
    places, titles = Places.of_user(), {}
    if places.cache.is_dir():
        with suppress(RereadError, OSError), History(places) as history:
            titles = {each.id: each.title for each in history.conversations.named(start).conversations}
    whole = {name: title for name, title in titles.items() if name.startswith(start)}
    bare = ((name.partition(":")[2], title) for name, title in titles.items())
    return whole or {name: title for name, title in bare if name.startswith(start)}


class _Bash(BashComplete):
    """Bash breaks `source:id` into three words, and replaces only what follows the last colon."""

    _typed_prefix = ""

    def get_completion_args(self) -> tuple[list[str], str]:
        words, incomplete = super().get_completion_args()
        while words and ":" in (incomplete[:1], words[-1]):
            incomplete = words.pop() + incomplete
        self._typed_prefix = incomplete[: incomplete.rfind(":") + 1]
        return words, incomplete

    def format_completion(self, item: CompletionItem) -> str:
        return super().format_completion(
            CompletionItem(item.value.removeprefix(self._typed_prefix), item.type)
        )


def register_bash_completion() -> None:
    add_completion_class(_Bash)
