"""The `mcp` command."""

import os
from importlib import import_module
from pathlib import Path

import click

from reread.extras import requiring_extra
from reread.places import Places
from reread.processes import share_one_heap


@click.command()
@click.option("--project", metavar="PATH", help="Serve only this project: its path, or its folder's name.")
@click.option("--no-redact", is_flag=True, help="Leave secrets in the replies.")
def mcp(project: str | None, no_redact: bool) -> None:
    """Serve your history to an agent, read-only, over standard input and output."""
    # An unset shell variable must not open every project.
    if project is not None and not project.strip():
        raise click.BadParameter("It is empty.", param_hint="--project")
    if project and project.replace(os.sep, "/").partition("/")[0] in (".", "..", "~"):
        # Links are not followed, since conversations hold the path as their agent saw it.
        project = os.path.normpath(Path(project).expanduser().absolute())
    share_one_heap()
    # By name, because the front ends do not import each other.
    with requiring_extra("mcp"):
        server = import_module("reread.mcp.server")
    server.serve(Places.of_user(), project, redacts=not no_redact)
