"""The kept copies of 0.1.0, half of which need its zstd dictionary, are converted with nothing lost."""

import itertools
import json
import shutil
from pathlib import Path

import pytest
import zstandard

from reread.features.keeping.rules import Verify
from reread.files.kept.folder import copy_path, list_copies, open_copy
from reread.files.kept.format import name_of
from reread.files.kept.version_1 import zstd_dictionary
from reread.history import History
from reread.places import Places
from reread.sync import Stage
from tests.builders.claude_code import Session
from tests.conftest import exported
from tests.features.keeping.test_keeping import fates, index, keep
from tests.features.steps import stop_at
from tests.released.test_released import as_exported, contents, lost

RELEASE = Path(__file__).parent / "0.1.0"


@pytest.fixture
def history(home):
    shutil.unpack_archive(RELEASE / "workspace.zip", home / "reread")
    with History(Places.of_user()) as opened:
        yield opened


@pytest.fixture
def kept(history):
    return history.keep_rules.folder


def files_in(kept):
    copies = {name: open_copy(copy_path(kept, name)) for name in list_copies(kept)}
    return {
        (name, file.path): b"".join(map(copy.unpacked, file.frames))
        for name, copy in copies.items()
        for file in copy.manifest.files
    }


def needing_the_dictionary(kept):
    packs = [pack for pack in sorted(kept.glob("*/*.zst")) if pack.parent.name != "primer"]
    return [pack.parent for pack in packs if zstandard.get_frame_parameters(pack.read_bytes()).dict_id]


@pytest.mark.parametrize("is_on", [True, False])
def test_they_are_converted_and_the_dictionary_goes(history, kept, is_on):
    before = files_in(kept)
    assert len(needing_the_dictionary(kept)) >= 8
    history.keep_rules.turn(is_on=is_on)
    history.sync.run()
    assert lost(as_exported(RELEASE), contents(exported(history))) == []
    index(history)
    assert {file.suffix for file in kept.iterdir()} == {".kept"} and files_in(kept) == before
    assert lost(as_exported(RELEASE), contents(exported(history))) == []


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_converting_stopped_at_any_step_loses_nothing(history, kept, tmp_path, fault):
    wanted = [kept / "primer", *needing_the_dictionary(kept)[:2]]
    for folder in set(kept.iterdir()) - set(wanted):
        shutil.rmtree(folder)
    before, saved = files_in(kept), shutil.copytree(kept, tmp_path / "saved")
    for step in itertools.count(1):
        history.keeper.copies.ledger.erase()
        shutil.rmtree(kept)
        shutil.copytree(saved, kept)
        outcome = stop_at(step, fault, history.places, keep)
        assert files_in(kept) == before
        history.sync.run(Stage.KEEP)
        assert (
            files_in(kept) == before
            and not (kept / "primer").exists()
            and history.diagnostics.problems() == []
        )
        if outcome is None:
            break
    assert step > 15


def test_a_lost_dictionary_is_reported_for_each_copy_until_it_is_put_back(history, kept, tmp_path):
    before, count = files_in(kept), len(needing_the_dictionary(kept))
    (kept / "primer").rename(tmp_path / "backup")
    zstd_dictionary.cache_clear()
    index(history)
    problems = [each for each in history.diagnostics.problems() if "kept copy" in each.reason]
    assert len(problems) == count
    assert all(
        each.location.startswith("/home/demo/") and "primer, which is" in each.reason for each in problems
    )
    (tmp_path / "backup").rename(kept / "primer")
    assert history.sync.run(Stage.KEEP, verify=Verify.SOME).needs_scan
    history.sync.run()
    assert files_in(kept) == before and lost(as_exported(RELEASE), contents(exported(history))) == []


def test_forgetting_erases_the_dictionary_at_once(history, kept):
    history.sync.run()
    snapshot = history.conversations.all()
    egg = next(found for found in snapshot.conversations if found.title.startswith("Nobody can crack"))
    history.eraser.forget(snapshot, [egg])
    assert {file.suffix for file in kept.iterdir()} == {".kept"}
    history.sync.run()
    rest = {name: form for name, form in as_exported(RELEASE).items() if name != egg.id}
    assert lost(rest, contents(exported(history))) == []


def write_as_released(kept, file, dictionary=None):
    """Copies a Claude Code session as 0.1.0 did, perhaps with a dictionary that is nowhere."""
    folder, status = kept / name_of("claude-code", str(file)), file.stat()
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    frame = zstandard.ZstdCompressor(dict_data=dictionary, write_checksum=True).compress(file.read_bytes())
    manifest = {
        "version": 1,
        "reader": "claude-code",
        "folder": str(file.parents[1]),
        "is_in_usual_folder": True,
        "device": status.st_dev,
        "fingerprint": stamp,
        "pack": "pack.zst",
        "files": [{"path": str(file), "frames": [[0, len(frame), status.st_size]], "stamp": stamp}],
        "conversations": {},
        "lost": [],
    }
    folder.mkdir()
    (folder / "pack.zst").write_bytes(frame)
    (folder / "manifest.kept").write_text(json.dumps(manifest))


def test_a_copy_whose_dictionary_is_lost_is_made_again_from_its_original(history, kept, home):
    (packed,) = kept.glob("primer/*[0-9].zst")
    dictionary = zstandard.ZstdCompressionDict(zstandard.decompress(packed.read_bytes()))
    history.keeper.copies.erase_all()
    session = Session()
    session.turn("First", "One")
    write_as_released(kept, file := session.write(home / ".claude/projects/-shop"), dictionary)
    index(history)
    assert list(files_in(kept).values()) == [file.read_bytes()] and len(list(kept.iterdir())) == 1
    assert not any("kept copy" in each.reason for each in history.diagnostics.problems())


def test_what_the_old_release_copies_afterwards_is_taken_over(history, kept, home):
    history.keeper.copies.erase_all()
    session = Session()
    session.turn("First", "One")
    session.write(home / ".claude/projects/-shop")
    index(history)
    session.turn("Second", "Two")
    write_as_released(kept, file := session.write(home / ".claude/projects/-shop"))
    file.unlink()
    index(history)
    assert fates(history) == [("chat", "deleted", 4)] and len(list(kept.iterdir())) == 1
