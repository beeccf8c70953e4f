"""The `revert`, `activity` and `undo` commands."""

import click

from reread.cli.common import confirm, json_option, named, opened_history, refresh_option
from reread.cli.output import print_json, print_table, say, short_time, warn
from reread.conversations.plain_text import patch_of
from reread.conversations.snapshot import Snapshot
from reread.features.reverts import Blocked, Plan, ProjectMissing, name_of
from reread.history import History
from reread.model.conversation import Conversation
from reread.model.errors import RereadError
from reread.model.times import iso

_yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask before writing files.")


@click.command()
@click.argument("target", metavar="ID")
@click.argument("key")
@click.option("--dry-run", is_flag=True, help="Only print what would change.")
@_yes_option
@click.option("--turn", is_flag=True, help="Revert every edit of the turn that holds KEY, subagents' too.")
@click.option("--with-later", is_flag=True, help="Also revert the later edits that are in the way.")
@click.option(
    "--project", metavar="FOLDER", type=click.Path(), help="Where the project is now, if it has moved."
)
@click.option("--allow-home", is_flag=True, help="Write even if the project is the home folder or above it.")
@refresh_option
def revert(
    target: str,
    key: str,
    dry_run: bool,
    yes: bool,
    turn: bool,
    with_later: bool,
    project: str | None,
    allow_home: bool,
    no_refresh: bool,
) -> None:
    """Take back the file changes of one tool call. `show --json` gives each call's KEY."""
    with opened_history(no_refresh=no_refresh) as history:
        if not dry_run:
            history.activity.recover()
        snapshot, conversation = named(history, target)
        if project is not None:
            history.reverts.projects.point_to(name_of(snapshot.callers(conversation)[-1]), project)
        plan = _plan(history, snapshot, conversation, key, is_turn=turn, with_later=with_later)
        say(patch_of([rewrite.change for rewrite in plan.rewrites]).rstrip("\n"))
        for caveat in filter(None, (*plan.edits.values(), *plan.caveats)):
            warn(caveat)
        if dry_run:
            return
        confirm("Write these changes?", "--yes", is_given=yes)
        for root in plan.broad_roots:
            question = f"The project folder is {root}, which holds far more than a project. Write there?"
            confirm(question, "--allow-home", is_given=allow_home)
        number = history.reverts.apply(snapshot, plan, allows_broad_root=True)
        warn(f"Reverted. `reread undo {number}` brings it back.")


def _plan(
    history: History,
    snapshot: Snapshot,
    conversation: Conversation,
    key: str,
    *,
    is_turn: bool,
    with_later: bool,
) -> Plan:
    try:
        return (history.reverts.plan_turn if is_turn else history.reverts.plan_call)(
            snapshot, conversation, key
        )
    except ProjectMissing as missing:
        raise RereadError(f"{str(missing).removesuffix('.')}; say where it is with --project.") from None
    except Blocked as blocked:
        if blocked.together is None:
            raise
        if with_later:
            return blocked.together
        keys = ", ".join(edit.call.key for edit in blocked.later)
        advice = f"--with-later also reverts the later edits in the way ({keys})"
        raise RereadError(f"{str(blocked).removesuffix('.')}; {advice}.") from None


@click.command()
@json_option
def activity(as_json: bool) -> None:
    """List what you have done, newest first."""
    with opened_history(no_refresh=True) as history:
        records = history.activity.records()
    if as_json:
        print_json(
            [
                {
                    "id": each.id,
                    "label": each.label,
                    "at": iso(each.at),
                    "undone": each.state == "undone",
                    "detail": each.detail,
                }
                for each in records
            ]
        )
    elif records:
        rows = ((str(each.id), short_time(each.at), each.state, each.label) for each in records)
        print_table(("ID", "WHEN", "STATE", "ACTION"), rows)
    else:
        warn("Nothing has been done yet.")


@click.command()
@click.argument("action", required=False, type=click.IntRange(1, 1 << 62))
@_yes_option
def undo(action: int | None, yes: bool) -> None:
    """Undo an action from `reread activity`, or the latest that is not undone."""
    with opened_history(no_refresh=True) as history:
        history.activity.recover()
        labels = {each.id: each.label for each in history.activity.records() if each.state != "undone"}
        if (action := action or next(iter(labels), None)) is None:
            raise RereadError("There is nothing to undo.")
        if history.activity.writes_files(action):
            say(history.activity.preview_undo(action).rstrip("\n"))
            confirm("Write these changes?", "--yes", is_given=yes)
        history.activity.undo(action)
        say(f"Undone: {labels[action]}")
