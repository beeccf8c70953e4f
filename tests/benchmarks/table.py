"""Rows, their results, and the table."""

import math
import os
import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import psutil

_VERDICTS = {True: "met", False: "missed", None: "not judged"}
_SCALES = {"s": (1, 2), "ms": (1e3, 1), "MB": (1e-6, 0), "x": (1, 1), "%": (100, 2)}


@dataclass(frozen=True)
class Result:
    measure: str
    result: str
    target: str
    # None when the target is set by a peer that was not run.
    is_met: bool | None


@dataclass(frozen=True)
class Row:
    name: str
    # Each is indexed and checked against its truth before any row is timed.
    corpora: tuple[str, ...]
    measure: Callable[..., Iterable[Result]]


class Failure(Exception):
    """A wrong answer or a failed process, after which a timing would mean nothing."""

    def result(self, measure):
        return Result(measure, "failed: " + str(self).partition("\n")[0], "", False)


def amount(value, unit):
    """`value` is in seconds, in bytes, or a ratio."""
    scale, decimals = _SCALES[unit]
    return f"{value * scale:,.{decimals}f} {unit}"


def at_most(measure, value, limit, unit, note=""):
    """`limit` is in `unit`."""
    result = amount(value, unit) + (f" ({note})" if note else "")
    return Result(measure, result, f"{limit} {unit}", value * _SCALES[unit][0] <= limit)


def against_peer(measure, ours, theirs, factor, unit):
    target = f"1/{factor} of the peer's"
    if theirs is None:
        return Result(measure, amount(ours, unit), target, None)
    result = f"{amount(ours, unit)} (peer {amount(theirs, unit)}, {amount(theirs / ours, 'x')})"
    return Result(measure, result, target, ours * factor <= theirs)


def p99(values):
    return sorted(values)[math.ceil(0.99 * len(values)) - 1]


def markdown(results):
    lines = [("Measure", "Result", "Target", "Verdict"), ("---",) * 4]
    lines += [(each.measure, each.result, each.target, _VERDICTS[each.is_met]) for each in results]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def describe_machine():
    return (
        f"{platform.system()} {platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, Python {platform.python_version()}; "
        f"load average {os.getloadavg()[1]:.1f} over the last five minutes. "
        "Memory is resident size, summed over processes, so shared libraries count once for each."
    )
