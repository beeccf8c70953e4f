"""Builds the report of `reread doctor`, which holds no title and no word of any conversation."""

import platform
import re
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from reread import __version__
from reread.conversations.snapshot import Snapshot
from reread.model.conversation import Folder, Problem
from reread.model.entries import Json
from reread.places import Places

_PACKAGES = (
    "PySide6_Essentials",
    "orjson",
    "tantivy",
    "zstandard",
    "watchfiles",
    "mcp",
    "onnxruntime",
    "lancedb",
)
_MOST_PROBLEMS = 50
# Where a reason quotes a title, a record or a reader's failure.
_QUOTED = re.compile(r"“.*”|(?<!\w)'.*'|\".*\"|(?<=Error: ).*|(?<=A call to ).*(?= could)", re.DOTALL)


def report(
    places: Places,
    folders: Sequence[Folder],
    snapshot: Snapshot,
    problems: Sequence[Problem],
    unknown: Counter[tuple[str, str]],
) -> dict[str, Json]:
    versions = {"reread": __version__, "python": platform.python_version(), "sqlite": sqlite3.sqlite_version}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    in_folder = snapshot.count_by_folder()
    return {
        "system": platform.platform(),
        "versions": versions,
        "places": {
            "library": _short(places.cache),
            "workspace": _short(places.data),
            "log": _short(places.log),
        },
        "folders": [
            {
                "path": _short(each.path),
                "received": each.received,
                "usual": each.usual,
                "conversations": in_folder[each.path],
            }
            for each in folders
        ],
        "sources": dict(
            Counter(conversation.copy.source for conversation in snapshot.conversations).most_common()
        ),
        "unknown": [
            {"source": source, "type": name, "count": count}
            for (source, name), count in sorted(unknown.items())
        ],
        "problem_count": len(problems),
        "problems": [
            {"location": _short(each.location), "reason": _short(_QUOTED.sub("…", each.reason))}
            for each in problems[:_MOST_PROBLEMS]
        ],
    }


def as_text(report: dict[str, Json]) -> str:
    whose = {True: "received", False: "mine"}
    sections = {
        "Versions": [
            report["system"],
            *(f"{name} {version}" for name, version in report["versions"].items()),
        ],
        "Places": [f"{name}: {path}" for name, path in report["places"].items()],
        "Folders": [
            f"{each['path']} ({whose[each['received']]}): {each['conversations']:,}"
            for each in report["folders"]
        ],
        "Sources": [f"{name}: {count:,}" for name, count in report["sources"].items()],
        "Unknown record types": [
            f"{each['source']} {each['type']}: {each['count']:,}" for each in report["unknown"]
        ],
        f"Problems ({report['problem_count']:,})": [
            f"{each['location']}: {each['reason']}" for each in report["problems"]
        ],
    }
    return "\n".join("\n  ".join([title, *(lines or ["None"])]) for title, lines in sections.items())


def _short(text: str | Path) -> str:
    home = str(Path.home())
    return str(text).replace(home, "~") if len(home) > 1 else str(text)
