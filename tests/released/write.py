"""Stores what this version writes for a user, for every later version to open.

    python -m tests.released.write

It works in /home/demo, the demo's own home, which must not exist and is removed afterwards.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from reread import __version__
from reread.history import History
from reread.model.entries import ToolCall
from reread.places import Places

HERE, HOME = Path(__file__).parent, Path("/home/demo")


def reread(*arguments):
    subprocess.run([sys.executable, "-m", "reread", *map(str, arguments)], check=True)


def leave_marks():
    """Gives the ID and key of an edit."""
    with History(Places.of_user()) as history:
        snapshot, annotation_editor = history.conversations.all(), history.annotation_editor
        tide = next(found for found in snapshot.conversations if found.title.startswith("Yesterday's tide"))
        egg = next(found for found in snapshot.conversations if found.title.startswith("Nobody can crack"))
        annotation_editor.rename(snapshot, [tide], "Tides, renamed")
        annotation_editor.tag(snapshot, [tide], "潮")
        annotation_editor.pin(snapshot, [tide], is_on=True)
        annotation_editor.hide(snapshot, [egg], is_on=True)
        annotation_editor.save_note(snapshot, tide, "A note, café", tide.copy.first_key)
        history.annotations.save_draft(snapshot, tide, "A draft\nof two lines 🌊")
        history.memory_editor.remember(
            snapshot, tide, tide.copy.first_key, "Tides turn by the day", "patterns"
        )
        history.settings.put("redaction_words", ["harbour"])
        transcript = history.annotations.open(snapshot, tide)
        entries = dict(transcript.entries(transcript.span(include_archived=False))).values()
        edit = next(each for each in entries if isinstance(each, ToolCall) and each.changes)
        return tide.id, edit.key


def write(folder):
    reread("index", HOME / "history")
    reread("memory", "import", HOME / "history/memories.json")
    reread("revert", *leave_marks(), "--yes")
    reread("compact", HOME / "history/neverwrite")
    reread("index")
    folder.mkdir()
    reread("export", "--all", "-o", folder / "export.json")
    reread("export", "--all", "--format", "zip", "-o", folder / "bundle.zip")
    shutil.make_archive(folder / "workspace", "zip", HOME / "reread", "data")


if __name__ == "__main__":
    HOME.mkdir()
    try:
        demo = HERE.parents[1] / "resources/demo"
        shutil.copytree(demo, HOME / "history", ignore=shutil.ignore_patterns("code"))
        shutil.copytree(demo / "code", HOME / "code")
        os.environ |= {"HOME": str(HOME), "REREAD_HOME": str(HOME / "reread")}
        write(HERE / __version__)
    finally:
        shutil.rmtree(HOME)
