"""The `usage` command."""

from dataclasses import asdict

import click

from reread.cli.common import json_option, opened_history, refresh_option
from reread.cli.output import print_json, print_table, warn
from reread.features.usage import GROUPINGS, Tally
from reread.model.entries import Json


@click.command()
@click.option("--by", "grouping", type=click.Choice(GROUPINGS), default="day", show_default=True)
@json_option
@refresh_option
def usage(grouping: str, as_json: bool, no_refresh: bool) -> None:
    """Add up the tokens and cost of your own conversations, with each API call counted once."""
    with opened_history(no_refresh=no_refresh) as history:
        totals = history.sync.consistently(lambda: history.usage.of(history.conversations.all().own()))
    rows = totals.rows(grouping)
    if as_json:
        tools = sorted(totals.tools.items(), key=lambda pair: (-pair[1].calls, pair[0]))
        print_json(
            {
                "total": _json(totals.total),
                "rows": [{"key": key, grouping: key} | _json(tally) for key, tally in rows],
                "tools": [
                    {"name": name, "calls": tool.calls, "failures": tool.failures} for name, tool in tools
                ],
            }
        )
    elif rows:
        lines = [*((key or "unknown", tally) for key, tally in rows), ("Total", totals.total)]
        headings = ("INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST", grouping.upper())
        print_table(headings, ((*_cells(tally), key) for key, tally in lines))
        if totals.total.is_estimate or totals.total.unpriced_calls:
            warn(
                "~ marks an estimate from list prices, and + a cost that leaves out calls with no known price."
            )
    else:
        warn("None of your conversations records its usage.")


def _json(tally: Tally) -> dict[str, Json]:
    known = tally.usage.cost_usd and round(tally.usage.cost_usd, 6)
    return asdict(tally.usage) | {
        "cost_usd": None if tally.cost is None else known,
        "known_cost_usd": known,
        "cost_is_estimate": tally.is_estimate,
        "calls": tally.calls,
        "unpriced_calls": tally.unpriced_calls,
    }


def _cells(tally: Tally) -> list[str]:
    *counts, cost = asdict(tally.usage).values()
    price = (
        "unknown"
        if cost is None
        else f"{'~' * tally.is_estimate}${cost:,.{2 if cost >= 0.1 else 4}f}{'+' * bool(tally.unpriced_calls)}"
    )
    return [*("unknown".rjust(13) if count is None else f"{count:>13,}" for count in counts), price.rjust(11)]
