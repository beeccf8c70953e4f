"""A part of the library, or a snapshot that was only updated, answers just as a fresh load of everything does."""

import random
import uuid

import pytest

from reread.conversations.selection import Selection
from reread.history import History
from reread.library.catalogue import Catalogue
from reread.model.errors import RereadError
from reread.sync import Stage
from tests.builders.claude_code import Session


def described(snapshot, conversations):
    return [
        (
            each,
            each.id in snapshot.with_drafts,
            each.id in snapshot.unread,
            [(member.id, depth) for member, depth in snapshot.family(each)],
        )
        for each in conversations
    ]


def found(snapshot, text):
    try:
        return snapshot.find(text)
    except RereadError as error:
        return str(error)


class Disk:
    """Changes two folders of sessions, and the notes on them, at random."""

    def __init__(self, history, root, seed):
        self.history, self.chance, self.sessions = history, random.Random(seed), []
        self.folders = [root / "mine/-a", root / "mine/-b", root / "theirs"]
        for name in ("mine", "theirs"):
            (root / name).mkdir()
            history.folders.add(root / name, received=name == "theirs")

    def name(self):
        return str(uuid.UUID(int=self.chance.getrandbits(128)))

    def add(self, session, folder=None):
        session.turn(f"Prompt {self.name()}", "Reply")
        self.sessions.append((session, session.write(folder or self.chance.choice(self.folders))))

    def step(self):
        chance = self.chance
        move = chance.choice(["new", "fork", "subagent", "grow", "copy", "delete", "rename", "tag", "draft"])
        if move == "new" or not self.sessions:
            return self.add(Session(self.name(), cwd=chance.choice(["C:\\Shop", "c:/shop", "/farm"])))
        session, file = chance.choice(self.sessions)
        snapshot = self.history.conversations.all()
        some = chance.sample(snapshot.conversations, min(1, len(snapshot.conversations)))
        if move == "fork":
            self.add(session.copied_as(self.name()), file.parent)
        elif move == "subagent":
            self.add(session.subagent(self.name()[:8]), file.parent / session.name / "subagents")
        elif move in ("grow", "copy"):
            session.turn("More", "Done")
            session.write(file.parent if move == "grow" else chance.choice(self.folders))
        elif move == "delete":
            file.unlink(missing_ok=True)
        elif move == "rename" and file.exists():
            file.replace(self.folders[2] / "session.jsonl")
        elif move == "tag" and some:
            self.history.annotation_editor.tag(snapshot, some, "kept")
        elif move == "draft" and some:
            self.history.annotations.save_draft(snapshot, some[0], "Later")
        return None


@pytest.mark.parametrize("seed", range(6))
def test_parts_and_updates_equal_a_fresh_load(history, tmp_path, seed):
    disk, conversations = Disk(history, tmp_path, seed), history.conversations
    for _ in range(30):
        disk.step()
        history.sync.run()
        with History(history.places) as other:
            fresh = other.conversations.all()
        updated = conversations.all()
        assert described(updated, updated.conversations) == described(fresh, fresh.conversations)
        assert (updated.orphaned_drafts, conversations.count()) == (
            fresh.orphaned_drafts,
            len(fresh.conversations),
        )
    for each in fresh.conversations:
        part = conversations.named(each.id)
        assert described(part, [part.find(each.id)]) == described(fresh, [each])
        for text in (each.copy.native_id, each.copy.native_id[:1], each.id[:-1], "claude-"):
            assert found(conversations.named(text), text) == found(fresh, text)
    for selection in (Selection(project="shop"), Selection(project="/farm"), Selection(tag="KEPT")):
        assert conversations.select(selection) == conversations.select(selection, fresh.conversations)


@pytest.fixture
def loaded(history, tmp_path, monkeypatch):
    """Fills the library with 200 conversations, and gives the list of the copies that are loaded from then on."""
    for number in range(200):
        chat = Session(f"chat{number:03}", cwd=f"/work{number % 50}")
        chat.turn(f"Plant row{number}", "Planted")
        chat.write(tmp_path / "-work")
    history.folders.add(tmp_path, received=False)
    history.sync.run(Stage.ALL)
    history.conversations.all()
    copies, load = [], Catalogue.copies

    def recording(catalogue, numbers=None):
        copies.extend(result := load(catalogue, numbers))
        return result

    monkeypatch.setattr(Catalogue, "copies", recording)
    return copies


def test_a_question_about_few_loads_few(history, loaded):
    assert history.conversations.named("chat007").find("chat007").title == "Plant row7"
    assert len(history.conversations.select(Selection(project="work3"))) == 4
    assert history.search.run("row199", 20).hits[0].conversation.title == "Plant row199"
    assert (history.conversations.count(), history.diagnostics.problems()) == (200, [])
    assert len({copy.number for copy in loaded}) == 6


def test_a_pass_says_what_changed_and_loads_only_that(history, loaded, tmp_path):
    before = history.conversations.all()
    assert not history.sync.run(Stage.ALL).changes.copies and history.conversations.all() is before
    grown, rewritten, new = (Session(name, cwd="/work1") for name in ("chat001", "chat002", "new"))
    grown.turn("Plant row1", "Planted")
    for chat in (grown, rewritten, new):
        chat.turn("Water it", "Watered")
    with (tmp_path / "-work/chat001.jsonl").open("r+b") as file:
        file.write(grown.data)
    rewritten.write(tmp_path / "-work"), new.write(tmp_path / "-work")
    (tmp_path / "-work/chat003.jsonl").unlink()
    history.keep_rules.turn(is_on=False)
    history.keeper.copies.erase_all()
    history.annotation_editor.pin(before, [before.find("chat004")], is_on=True)

    changes, after = history.sync.run().changes, history.conversations.all()

    def names(numbers, snapshot):
        return sorted(snapshot.by_copy[number].copy.native_id for number in numbers)

    assert [names(each, after) for each in (changes.added, changes.grown, changes.rewritten)] == [
        ["new"],
        ["chat001"],
        ["chat002"],
    ]
    assert names(changes.gone, before) == ["chat002", "chat003"] and changes.annotations
    assert after.changed_since(before) == {
        f"claude-code:{name}" for name in ("new", "chat001", "chat002", "chat003", "chat004")
    }
    assert len({copy.number for copy in loaded}) == 4


def test_show_notices_what_is_written_beside_the_conversation(cli, home):
    folder, chat = home / ".claude/projects/-shop", Session("chat")
    last = chat.turn("Plan the shop", "A plan")
    chat.write(folder)
    assert cli("show", "chat", "--json")["title"] == "Plan the shop"
    titles = Session("titles")
    titles.bookkeeping("summary", summary="The shop", leafUuid=last["uuid"])
    titles.write(folder)
    assert cli("show", "chat", "--json")["title"] == "The shop"
    chat.turn("And a till", "Done")
    chat.write(folder)
    assert cli("show", "chat", "--json")["total"] == 4
