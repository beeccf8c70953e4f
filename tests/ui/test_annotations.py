from PySide6.QtWidgets import QPlainTextEdit

from reread.model.errors import RereadError
from reread.workspace.annotation_store import AnnotationStore
from tests.ui.chats import write_chats


def test_each_conversation_keeps_its_own_draft(launch, agent):
    write_chats(agent, "First", "Second")
    app = launch()
    app.open("First")
    app.press("Ctrl+D")
    app.type("for the first")
    app.open("Second")
    assert app.page.draft.text == ""
    app.open("First")
    assert app.page.draft.text == "for the first"
    app.press("Ctrl+D")
    app.type(", and more")
    app = launch()
    assert app.page.draft.text == "for the first, and more"
    app.scope("Drafts")
    assert app.titles() == ["First"]


def test_a_draft_becomes_a_note_that_can_be_edited_and_deleted(launch, agent):
    write_chats(agent, "Hello")
    app = launch()
    app.press("Ctrl+D")
    app.type("Check this")
    app.click_button("Save as note")
    app.settle()
    assert app.rows()[-1] == "Note: Check this" and app.page.draft.text == ""
    app.click_button("Edit")
    app.dialog().findChild(QPlainTextEdit).setPlainText("Checked")
    app.answer("Save")
    app.until(lambda: app.rows()[-1] == "Note: Checked")
    app = launch()
    assert app.rows()[-1] == "Note: Checked" and app.page.draft.text == ""
    app.click_button("Delete")
    app.until(lambda: app.rows()[-1] == "Assistant: Noted")


def test_undo_straight_after_saving_a_note_gives_the_draft_back(launch, agent):
    write_chats(agent, "Hello")
    app = launch()
    app.press("Ctrl+D")
    app.type("Check this")
    app.press("Ctrl+Return")
    app.until(lambda: app.rows()[-1] == "Note: Check this" and not app.page.draft.text)
    app.press("Ctrl+Z")
    app.until(lambda: app.rows()[-1] == "Assistant: Noted" and app.page.draft.text == "Check this")


def test_a_draft_that_cannot_be_saved_outlasts_a_change_of_conversation(launch, agent, monkeypatch):
    write_chats(agent, "First", "Second")
    app = launch()
    app.open("First")

    def fail(*_arguments):
        raise RereadError("The disk is full.")

    with monkeypatch.context() as failing:
        failing.setattr(AnnotationStore, "set_draft", fail)
        app.press("Ctrl+D")
        app.type("precious")
        assert "disk is full" in app.answer("Close")
        app.open("Second")
        assert app.page.draft.text == ""
        app.window.close()
        assert app.dialog().findChild(QPlainTextEdit).toPlainText() == "precious"
        app.answer("Stay")
        app.open("First")
        assert (app.page.draft.text, app.window.closing.is_set()) == ("precious", False)
        app.open("Second")
    app.window.close()
    app.until(app.window.closing.is_set)
    app = launch()
    app.open("First")
    assert app.page.draft.text == "precious"
