import pytest

from reread.features.folders import remove_folder
from reread.model.errors import RereadError
from reread.sync import Stage
from tests.builders.claude_code import Session
from tests.conftest import exported


@pytest.fixture
def folder(history, tmp_path):
    for name in ("one", "two"):
        session = Session(name)
        session.turn(f"About {name}", "Beans")
        session.write(tmp_path)
    history.folders.add(str(tmp_path), received=False)
    history.sync.run()
    return tmp_path


def test_each_action_is_undone_on_its_own_in_any_order(history, folder):
    snapshot, annotation_editor = history.conversations.all(), history.annotation_editor
    one = [snapshot.find("one")]
    renamed = annotation_editor.rename(snapshot, one, "Sowing")
    tagged = annotation_editor.tag(snapshot, snapshot.conversations, "to do")
    pinned = annotation_editor.pin(snapshot, one, is_on=True)
    annotation_editor.hide(snapshot, one, is_on=True)

    def marks():
        found = history.conversations.all().find("one")
        return found.title, found.tags, found.is_pinned, found.is_hidden

    assert marks() == ("Sowing", ("to do",), True, True)
    history.activity.undo(tagged)
    assert marks() == ("Sowing", (), True, True)
    history.activity.undo(renamed)
    history.activity.undo(pinned)
    assert marks() == ("About one", (), False, True)
    with pytest.raises(RereadError, match="already undone"):
        history.activity.undo(pinned)


def test_an_action_that_a_later_one_overrode_says_so(history, folder):
    snapshot = history.conversations.all()
    first, second = (
        history.annotation_editor.rename(snapshot, [snapshot.find("one")], title) for title in ("A", "B")
    )
    with pytest.raises(RereadError, match="a later action"):
        history.activity.undo(first)
    history.activity.undo(second)
    assert history.conversations.all().find("one").title == "A"


def test_tags_filter_searches_and_outlive_the_library(history, folder):
    snapshot = history.conversations.all()
    history.annotation_editor.tag(snapshot, [snapshot.find("two")], "Urgent")
    history.sync.indexer.erase_library()
    history.sync.run()
    history.sync.run(Stage.SEARCH)

    def found(text):
        return [hit.conversation.id for hit in history.search.run(text, 10).hits]

    assert (found("beans tag:urgent"), found("beans -tag:urgent")) == (
        ["claude-code:two"],
        ["claude-code:one"],
    )


def test_undoing_a_note_gives_the_draft_back_and_a_deleted_note_returns(history, folder):
    snapshot = history.conversations.all()
    one = snapshot.find("one")
    saved = history.annotation_editor.save_note(snapshot, one, "Check this", "one-1")
    deleted = history.annotation_editor.delete_note(history.annotations.open(snapshot, one).notes[0])
    history.activity.undo(deleted)
    assert [note["text"] for found in exported(history) for note in found["notes"]] == ["Check this"]
    history.activity.undo(saved)
    assert (history.annotations.open(snapshot, one).notes, history.annotations.draft(snapshot, one)) == (
        [],
        "Check this",
    )


def test_a_removed_folder_comes_back(history, folder):
    removed = remove_folder(history.activity, history.folders, folder)
    history.sync.run()
    assert history.conversations.all().conversations == []
    history.activity.undo(removed)
    history.sync.run()
    assert len(history.conversations.all().conversations) == 2
