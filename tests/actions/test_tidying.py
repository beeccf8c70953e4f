import pytest

from reread.model.errors import RereadError
from tests.builders.claude_code import Session
from tests.conftest import exported


@pytest.fixture
def folder(history, tmp_path):
    for name in ("one", "two"):
        session = Session(name)
        session.turn(f"About {name}", "Beans")
        session.write(tmp_path)
    history.folders.add(str(tmp_path), received=False)
    history.refresh()
    return tmp_path


def test_each_action_is_undone_on_its_own_in_any_order(history, folder):
    shelf, tidying = history.shelf(), history.tidying
    one = [shelf.find("one")]
    renamed = tidying.rename(shelf, one, "Sowing")
    tagged = tidying.tag(shelf, shelf.conversations, "to do")
    pinned = tidying.pin(shelf, one, is_on=True)
    tidying.hide(shelf, one, is_on=True)

    def marks():
        found = history.shelf().find("one")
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
    shelf = history.shelf()
    first, second = (history.tidying.rename(shelf, [shelf.find("one")], title) for title in ("A", "B"))
    with pytest.raises(RereadError, match="a later action"):
        history.activity.undo(first)
    history.activity.undo(second)
    assert history.shelf().find("one").title == "A"


def test_tags_filter_searches_and_outlive_the_library(history, folder):
    shelf = history.shelf()
    history.tidying.tag(shelf, [shelf.find("two")], "Urgent")
    history.erase_library()
    history.refresh()
    history.make_searchable()

    def found(text):
        return [hit.conversation.id for hit in history.search(history.shelf(), text, 10).hits]

    assert (found("beans tag:urgent"), found("beans -tag:urgent")) == (
        ["claude-code:two"],
        ["claude-code:one"],
    )


def test_undoing_a_note_gives_the_draft_back_and_a_deleted_note_returns(history, folder):
    shelf = history.shelf()
    one = shelf.find("one")
    saved = history.tidying.save_note(shelf, one, "Check this", "one-1")
    deleted = history.tidying.delete_note(history.open(shelf, one).notes[0])
    history.activity.undo(deleted)
    assert [note["text"] for found in exported(history) for note in found["notes"]] == ["Check this"]
    history.activity.undo(saved)
    assert (history.open(shelf, one).notes, history.desk.draft(shelf, one)) == ([], "Check this")


def test_a_removed_folder_comes_back(history, folder):
    removed = history.tidying.remove_folder(folder)
    history.refresh()
    assert history.shelf().conversations == []
    history.activity.undo(removed)
    history.refresh()
    assert len(history.shelf().conversations) == 2
