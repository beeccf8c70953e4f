"""What users stored with a release opens whole. Its files are never edited; a new format adds a folder."""

import json
import shutil
from pathlib import Path

import pytest

from reread.history import History
from reread.places import Places

EGG = "Nobody can crack half an egg"
RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/workspace.zip"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def lost(earlier, now, place=""):
    """Where a value differs or is gone. A later version may add keys."""
    if isinstance(earlier, dict) and isinstance(now, dict):
        return [each for key in earlier for each in lost(earlier[key], now.get(key), f"{place}.{key}")]
    if isinstance(earlier, list) and isinstance(now, list) and len(earlier) == len(now):
        return [each for at, item in enumerate(earlier) for each in lost(item, now[at], f"{place}[{at}]")]
    return [] if earlier == now else [(place, earlier, now)]


def contents(conversations):
    parts = ("title", "project", "usage", "entries", "notes")
    return {found["id"]: {part: found[part] for part in parts} for found in conversations}


def as_exported(release):
    return contents(json.loads((release / "export.json").read_bytes())["conversations"])


def test_a_release_is_there():
    assert len(as_exported(RELEASES[0])) == 16


@each_release
@pytest.mark.parametrize("name", ["export.json", "bundle.zip"])
def test_its_exports_open_whole(release, name, read):
    assert lost(as_exported(release), contents(read(release / name))) == []
    assert read.problems == []


@each_release
def test_its_kept_copies_open_whole_without_their_originals(release, home, cli):
    shutil.unpack_archive(release / "workspace.zip", home / "reread")
    now = json.loads(cli("export", "--all", "-o", "-").stdout)["conversations"]
    assert lost(as_exported(release), contents(now)) == []


@each_release
def test_its_workspace_opens_whole_and_its_actions_can_be_undone(release, home, cli):
    shutil.unpack_archive(release / "workspace.zip", home / "reread")
    (tide,) = cli("list", "--tag", "潮", "--json")
    shown = cli("show", tide["id"], "--include-archived", "--json")
    assert (tide["title"], tide["pinned"]) == ("Tides, renamed", True)
    assert shown["draft"] == "A draft\nof two lines 🌊"
    assert [note["text"] for note in shown["notes"]] == ["Reverted: edit to src/forecast.ts", "A note, café"]
    assert [found["title"] for found in cli("list", "--json") if found["hidden"]] == [EGG]
    assert [folder["path"] for folder in cli("folders", "--json")] == ["/home/demo/history"]
    assert "harbour" not in cli("export", tide["id"], "--redact", "-o", "-").stdout
    memories = {memory["text"]: memory["conversation"] for memory in cli("memory", "list", "--json")}
    assert (len(memories), memories["Tides turn by the day"]) == (8, tide["id"])
    assert len(cli("activity", "--json")) == 10
    # The three latest changed files that are not here.
    with History(Places.of_user()) as history:
        for number in range(7, 0, -1):
            history.activity.undo(number)
    assert cli("memory", "list", "--json") == []
    marks = {(found["pinned"], found["hidden"], *found["tags"]) for found in cli("list", "--json")}
    assert marks == {(False, False)}
