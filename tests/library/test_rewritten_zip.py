import shutil
from pathlib import Path

import pytest

from tests.builders.claude_code import Session, shown
from tests.conftest import exported


def zipped(tmp_path, reply):
    chat = Session()
    chat.turn("Hello", reply)
    chat.write(tmp_path / "unpacked")
    return Path(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "unpacked")).read_bytes()


@pytest.fixture(params=["folder", "zip"])
def archive(request, history, tmp_path):
    """A zip that was read, as part of a folder or on its own."""
    file = tmp_path / "in" / "chats.zip"
    file.parent.mkdir()
    file.write_bytes(zipped(tmp_path, "Old"))
    history.folders.add(file if request.param == "zip" else file.parent, received=True)
    history.sync.run()
    return file


def said(history):
    history.sync.run()
    return [shown(conversation) for conversation in exported(history)]


def test_its_conversations_stay_until_it_is_whole_again(history, archive, tmp_path):
    new = zipped(tmp_path, "New")
    for length in (0, len(new) // 2):
        archive.write_bytes(new[:length])
        assert said(history) == [["Hello", "Old"]]
    assert [problem.location for problem in history.diagnostics.problems()] == [str(archive)]
    archive.write_bytes(new)
    assert (said(history), history.diagnostics.problems()) == ([["Hello", "New"]], [])


def test_they_go_when_it_is_deleted_half_written(history, archive):
    archive.write_bytes(archive.read_bytes()[:50])
    assert said(history)
    archive.unlink()
    assert not said(history)
