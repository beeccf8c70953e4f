"""One damaged byte or lost file costs at most one conversation, and is repaired or reported."""

import itertools
import os
import random
import shutil

import pytest

from reread.features.keeping import verifier
from reread.features.keeping.rules import Verify
from reread.files.kept.format import CopyFile, Damaged
from reread.files.nodes import DiskNode
from reread.model import times
from reread.sync import Stage
from tests.builders import gds_assistant as gds
from tests.builders import openclaw
from tests.builders.claude_code import Session
from tests.conftest import exported
from tests.features.keeping.test_keeping import fates, index, keep, restore
from tests.features.steps import stop_at

_DAY = 86_400_000


def flip(file, at):
    """As a failing disk would, with no change to the file's times."""
    data, status = bytearray(file.read_bytes()), file.stat()
    data[at] ^= 0x55
    file.write_bytes(data)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def verify(history, how=Verify.ALL):
    history.sync.run()
    if history.sync.run(Stage.KEEP, verify=how).needs_scan:
        history.sync.run()


def empty(folder):
    shutil.rmtree(folder)
    folder.mkdir()


def entries(history):
    return {found["id"]: found["entries"] for found in exported(history)}


def copy_files(history):
    return sorted(history.keep_rules.folder.glob("*.kept"))


DAMAGE = {
    "first byte": lambda file: flip(file, 0),
    "a frame": lambda file: flip(file, 40),
    "last byte": lambda file: flip(file, -1),
    "cut": lambda file: os.truncate(file, file.stat().st_size // 4),
    "lost": lambda file: file.unlink(),
}


@pytest.fixture
def originals(history, tmp_path):
    """A session with a subagent, an export of three conversations, and a database of two."""
    folder = tmp_path / "originals"
    session = Session("shop")
    session.turn("Fix the basket", "Fixed")
    session.write(folder / "projects/-shop")
    helper = session.subagent("a1")
    helper.turn("Look around", "Nothing")
    helper.write(folder / "projects/-shop/shop/subagents")
    gds.write_export(
        folder / "site.json", *(gds.conversation(name, gds.user(f"Hi {name}")) for name in "abc")
    )
    agent = openclaw.Agent(folder / ".openclaw")
    for name in ("sow", "reap"):
        agent.window(f"agent:main:{name}", openclaw.Session(name).turn(f"{name}?", "In May"))
    history.folders.add(folder, received=False)
    verify(history)
    return folder


@pytest.mark.parametrize("damage", DAMAGE)
def test_without_originals_any_file_costs_at_most_one_conversation_and_that_is_named(
    history, originals, tmp_path, damage
):
    whole, data = entries(history), history.places.data
    empty(originals)
    saved = {file: file.read_bytes() for file in [*copy_files(history), data / "kept.sqlite"]}
    assert (len(whole), len(saved)) == (7, 7)
    for spoilt in saved:
        for file, content in saved.items():
            file.write_bytes(content)
        DAMAGE[damage](spoilt)
        history.sync.indexer.erase_library()
        verify(history)
        now = entries(history)
        lost = [name for name in whole if now.get(name) != whole[name]]
        assert len(lost) <= (damage != "last byte")
        assert [each.reason.rpartition(" ")[2] for each in history.diagnostics.problems()] == [
            f"({name.partition(':')[2]})" for name in lost
        ]
        if not lost:
            assert all(CopyFile(file).is_intact() for file in saved if file.suffix == ".kept")


@pytest.mark.parametrize("damage", DAMAGE)
def test_every_file_damaged_at_once_is_repaired_from_the_originals(history, originals, damage):
    whole = entries(history)
    for file in copy_files(history):
        DAMAGE[damage](file)
    verify(history, Verify.NONE if damage == "lost" else Verify.SOME)
    empty(originals)
    history.sync.indexer.erase_library()
    verify(history)
    assert (entries(history), history.diagnostics.problems()) == (whole, [])


def test_every_byte_of_a_copy_is_checked_and_none_of_a_spared_one_is_needed(history, originals):
    (spare,) = history.keep_rules.folder.glob("*.spare.kept")
    single = next(file for file in copy_files(history) if not file.name.startswith(spare.name[:32]))
    for file in (spare.with_name(spare.name.replace(".spare", "")), single):
        copy, data = CopyFile(file), file.read_bytes()
        content = [*map(copy.unpacked, copy.manifest.frames)]
        for at in range(len(data)):
            file.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
            spoilt = CopyFile(file)
            assert (spoilt.manifest, spoilt.is_intact()) == (copy.manifest, False)
            if file == single and at < copy.manifest.frames[0].length:
                with pytest.raises(Damaged):
                    spoilt.unpacked(copy.manifest.frames[0])
            else:
                assert [*map(spoilt.unpacked, copy.manifest.frames)] == content


def test_silent_damage_is_found_within_a_week_a_share_at_a_time(history, originals, monkeypatch):
    monkeypatch.setattr(type(history.keeper.copies), "stamp", lambda _self, _name: ("unchanged", 1))
    verify(history)
    for file in copy_files(history):
        flip(file, 40)

    def sound():
        return sum(CopyFile(file).is_intact() for file in copy_files(history) if ".spare" not in file.name)

    verify(history, Verify.SOME)
    assert sound() == 0
    later = times.now() + 8 * _DAY
    monkeypatch.setattr(times, "now", lambda: later)
    monkeypatch.setattr(verifier, "_PASS_BYTES", 2 * verifier._LEAST_BYTES)
    for expected in (2, 4, 5):
        verify(history, Verify.SOME)
        assert sound() == expected


def test_a_lost_copy_is_reported_for_a_month_and_an_erased_one_not_at_all(history, originals, monkeypatch):
    empty(originals)
    lost = next(file for file in copy_files(history) if "shop" in CopyFile(file).manifest.conversations)
    lost.unlink()
    verify(history, Verify.NONE)
    (problem,) = history.diagnostics.problems()
    assert (problem.location, problem.reason) == (
        str(originals / "projects/-shop/shop.jsonl"),
        f"its kept copy is missing: kept/{lost.stem}* (shop)",
    )
    later = times.now() + 31 * _DAY
    monkeypatch.setattr(times, "now", lambda: later)
    verify(history, Verify.NONE)
    assert history.diagnostics.problems() == []
    history.keeper.copies.erase_all()
    verify(history)
    assert (history.diagnostics.problems(), fates(history)) == ([], [])


@pytest.fixture
def long_chat(history, home):
    """Long enough for its copy to be appended to. Gives the file, and a function that adds a turn."""
    session, chance = Session(), random.Random(0)
    session.turn("Start", chance.randbytes(600_000).hex())
    file = session.write(home / ".claude/projects/-shop")
    index(history)

    def grow():
        session.turn("More", "Yes")
        with file.open("ab") as out:
            out.write(session.data[out.tell() :])
        history.sync.run()

    return file, grow


def kept_bytes(history):
    (file,) = copy_files(history)
    copy = CopyFile(file)
    return b"".join(map(copy.unpacked, copy.manifest.frames))


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_an_append_stopped_at_any_step_leaves_the_copy_as_it_was_or_as_it_should_be(
    history, long_chat, fault
):
    file, grow = long_chat
    identity = copy_files(history)[0].stat().st_ino
    for step in itertools.count(1):
        before = file.read_bytes()
        grow()
        outcome = stop_at(step, fault, history.places, keep)
        assert kept_bytes(history) in (before, file.read_bytes())
        history.sync.run(Stage.KEEP)
        assert (kept_bytes(history), history.diagnostics.problems()) == (file.read_bytes(), [])
        if outcome is None:
            break
    assert step > 5 and copy_files(history)[0].stat().st_ino == identity


def test_a_copy_that_has_lost_its_last_append_is_repaired_or_reported(history, long_chat):
    file, grow = long_chat
    (copy,) = copy_files(history)
    for has_original in (True, False):
        size = copy.stat().st_size
        grow()
        history.sync.run(Stage.KEEP)
        os.truncate(copy, size + 9)
        if not has_original:
            file.unlink()
        verify(history)
        assert [each.reason.partition(":")[0] for each in history.diagnostics.problems()] == [
            "its kept copy has lost its end"
        ] * (not has_original)
        assert not has_original or kept_bytes(history) == file.read_bytes()
    assert fates(history) == [("chat", "deleted", 4)]


def test_a_damaged_copy_is_made_anew_when_its_original_grows(history, home):
    session = Session()
    session.turn("First", "One")
    file = session.write(home / ".claude/projects/-shop")
    index(history)
    flip(copy_files(history)[0], 40)
    with file.open("ab") as out:
        out.write(b"\n")
    index(history)
    assert (kept_bytes(history), history.diagnostics.problems()) == (file.read_bytes(), [])


@pytest.mark.parametrize("part", ["chat/tool-results/b.txt", "chat/tool-results", "chat.jsonl"])
def test_what_cannot_be_read_is_a_problem_and_is_tried_again_and_the_rest_is_kept(
    history, home, monkeypatch, part
):
    logs = home / ".claude/projects/-shop"
    for name in ("chat", "other"):
        session = Session(name)
        session.turn(name, "Yes")
        session.write(logs)
    (outputs := logs / "chat/tool-results").mkdir(parents=True)
    for name in "abc":
        (outputs / f"{name}.txt").write_text(name)
    history.sync.run()
    with monkeypatch.context() as patch:
        for method in ("open", "children"):

            def refuse(node, real=getattr(DiskNode, method)):  # noqa: B008
                if node.location == str(logs / part):
                    raise PermissionError(13, "Permission denied", node.location)
                return real(node)

            patch.setattr(DiskNode, method, refuse)
        for _ in range(2):
            history.sync.run(Stage.KEEP)
            assert [(each.location, each.reason) for each in history.diagnostics.problems()] == [
                (str(logs / part), "no copy of it could be kept: Permission denied")
            ]
    kept = {
        os.path.relpath(each.path, logs) for f in copy_files(history) for each in CopyFile(f).manifest.files
    }
    assert len(kept) == {"chat/tool-results/b.txt": 4, "chat/tool-results": 2, "chat.jsonl": 1}[part]
    index(history)
    assert history.diagnostics.problems() == []
    shutil.rmtree(logs)
    index(history)
    restore(history, "chat")
    assert [file.read_text() for file in sorted(outputs.iterdir())] == ["a", "b", "c"]
