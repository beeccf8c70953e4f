"""Which copies are one conversation, and which conversation a draft or note belongs to."""

import shutil

import pytest

from tests.builders.openclaw import Agent, Session

KEY = "agent:main:main"


@pytest.fixture
def snapshot_of(history):
    def snapshot_of(*mine, received=()):
        for folder in (*mine, *received):
            history.folders.add(folder, received=folder in received)
        history.sync.run()
        return history.conversations.all()

    return snapshot_of


def chat(name, hour=0):
    """Every one has the same first key."""
    return Session(name, hour).user(f"{name}?", entry={"id": "first"}).assistant(f"{name}.")


def test_drafts_and_notes_follow_a_reset_a_purge_and_a_rebuild(history, snapshot_of, tmp_path):
    agent, old, new = Agent(tmp_path), chat("old"), Session("new", 1).turn("Again?", "Yes")
    live = agent.chain(KEY, old)
    snapshot = snapshot_of(tmp_path)
    before = snapshot.find("old")
    history.annotation_editor.save_note(snapshot, before, "A note", "first")
    history.annotations.save_draft(snapshot, before, "A draft")
    live.unlink()
    agent.chain(KEY, old, new)
    for change in (
        lambda: None,
        (agent.sessions / old.archive_name()).unlink,
        history.sync.indexer.erase_library,
    ):
        change()
        snapshot = snapshot_of()
        now = snapshot.successor(before)
        assert (now.id, history.annotations.draft(snapshot, now)) == ("openclaw:new", "A draft")
        assert [(note.after_key, note.text) for note in history.annotations.open(snapshot, now).notes] == [
            ("first", "A note")
        ]


def test_half_an_emoji_does_not_cost_the_draft(history, snapshot_of, tmp_path):
    snapshot = snapshot_of(Agent(tmp_path).live(chat("a")))
    history.annotations.save_draft(snapshot, snapshot.find("a"), "Cut \ud83d")
    assert history.annotations.draft(snapshot, snapshot.find("a")) == "Cut \ufffd"


def test_a_shared_session_key_neither_merges_nor_hands_on_a_draft(history, snapshot_of, tmp_path):
    for name in ("laptop", "server"):
        Agent(tmp_path / name).chain(KEY, chat(name))
    snapshot = snapshot_of(tmp_path)
    assert snapshot.by_id.keys() == {"openclaw:laptop", "openclaw:server"}
    laptop = snapshot.find("laptop")
    history.annotations.save_draft(snapshot, laptop, "For the laptop")
    shutil.rmtree(tmp_path / "laptop")
    snapshot = snapshot_of()
    assert snapshot.successor(laptop) is None
    assert history.annotations.draft(snapshot, snapshot.find("server")) == ""
    assert [subject.draft for subject in snapshot.orphaned_drafts] == ["For the laptop"]


def test_a_subagent_belongs_to_the_nearest_holder_of_a_session_key(snapshot_of, tmp_path):
    for name in ("laptop", "server"):
        agent = Agent(tmp_path / name)
        agent.live(chat(name))
        agent.live(chat(f"{name}-helper"))
        helper = {"sessionId": f"{name}-helper", "spawnedBy": KEY}
        agent.index({KEY: {"sessionId": name}, f"agent:main:subagent:{name}": helper})
    snapshot = snapshot_of(tmp_path)
    for name in ("laptop", "server"):
        assert snapshot.find(f"{name}-helper").parent_id == f"openclaw:{name}"


def test_a_backup_from_before_a_reset_is_the_same_conversation(snapshot_of, tmp_path):
    Agent(tmp_path / "backup").chain(KEY, chat("old"))
    Agent(tmp_path / "now").chain(KEY, chat("old"), Session("new", 1).turn("Again?", "Yes"))
    (found,) = snapshot_of(tmp_path).conversations
    assert [copy.native_id for copy in found.copies] == ["new", "old"]


def test_a_received_copy_stays_apart_until_it_is_called_mine(history, snapshot_of, tmp_path):
    mine, theirs = tmp_path / "mine", tmp_path / "theirs"
    Agent(mine).live(chat("a"))
    Agent(theirs).live(chat("a").turn("More?", "More."))
    snapshot = snapshot_of(mine, received=[theirs])
    received, own = snapshot.conversations
    assert own.id == "openclaw:a" and received.id.startswith("openclaw:a~") and received.copy.received
    history.annotations.save_draft(snapshot, own, "Private")
    assert history.annotations.draft(snapshot, received) == ""
    snapshot = snapshot_of(theirs)
    (merged,) = snapshot.conversations
    assert (len(merged.copies), merged.copy.message_count, history.annotations.draft(snapshot, merged)) == (
        2,
        4,
        "Private",
    )


def test_what_is_merely_opened_is_received_unless_a_folder_covers_it(history, tmp_path):
    inside, outside = Agent(tmp_path / "mine").live(chat("a")), Agent(tmp_path / "other").live(chat("b"))
    history.folders.add(tmp_path / "mine", received=False)
    assert [history.folders.open(file).received for file in (inside, outside)] == [False, True]
    assert [folder.path for folder in history.folders.all()] == [str(tmp_path / "mine"), str(outside)]
