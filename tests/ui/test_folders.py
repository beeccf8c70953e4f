import shutil

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from tests.builders.openclaw import Agent
from tests.ui.chats import write_chats


def test_an_empty_machine_offers_add_folder_and_the_demo(launch, tmp_path):
    write_chats(Agent(tmp_path / "mine"), "Found it")
    app = launch()
    assert app.button("Open the demo")
    app.click_button("Add folder")
    app.choose_file(tmp_path / "mine")
    assert "Whose history is in “mine”?" in app.answer("It is mine")
    app.until(lambda: app.window.windowTitle() == "Found it — Reread")
    assert "Received in" not in app.words(app.page)


def test_a_dropped_zip_is_received_until_one_click_says_otherwise(launch, agent, tmp_path):
    write_chats(agent, "My own")
    write_chats(Agent(tmp_path / "theirs"), "From a customer")
    dropped = QMimeData()
    dropped.setUrls(
        [QUrl.fromLocalFile(shutil.make_archive(tmp_path / "ticket", "zip", tmp_path / "theirs"))]
    )
    app = launch()
    how = (Qt.DropAction.CopyAction, dropped, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(app.window, QDragEnterEvent(QPointF(9, 9), *how))
    QApplication.sendEvent(app.window, QDropEvent(QPointF(9, 9), *how))
    app.until(lambda: app.window.windowTitle() == "From a customer — Reread")
    app.settle()
    assert app.titles() == ["From a customer"] and app.places()["ticket.zip"] == 1
    app.click_button("Mark as mine")
    app.until(lambda: "Received in" not in app.words(app.page))
    assert [folder.received for folder in app.window.app.folders] == [False, False]


def test_removing_a_received_folder_takes_its_conversations_away(launch, tmp_path):
    write_chats(Agent(tmp_path / "theirs"), "From a customer")
    app = launch(tmp_path / "theirs")
    app.click_button("Remove")
    app.answer("Remove")
    app.until(lambda: not app.titles() and app.window.windowTitle() == "Reread")


def test_opening_a_foreign_file_says_so(launch, tmp_path):
    (tmp_path / "shopping.txt").write_text("eggs")
    app = launch()
    app.menu("File", "Open file")
    app.choose_file(tmp_path / "shopping.txt")
    assert "shopping.txt" in app.answer("Close")
