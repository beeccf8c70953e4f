import json
import shutil

from PySide6.QtCore import QDate, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from reread.demo import demo_places
from reread.model import times
from reread.ui import theme
from tests.builders.openclaw import Agent, Session


def write_chats(agent, *prompts):
    for number, prompt in enumerate(prompts):
        session = Session(f"s{number}", hour=number)
        session.turn(prompt, "Noted")
        agent.live(session)


def test_an_empty_machine_offers_add_folder_and_the_demo(launch, tmp_path):
    write_chats(Agent(tmp_path / "mine"), "Found it")
    app = launch()
    assert app.button("Open the demo")
    app.click_button("Add folder")
    app.choose_file(tmp_path / "mine")
    assert "Whose history is in “mine”?" in app.answer("It is mine")
    app.until(lambda: app.window.windowTitle() == "Found it — Reread")
    assert "Received in" not in app.words(app.page)


def test_the_demo_has_every_source_and_hides_its_warm_up_agent(launch, agent):
    write_chats(agent, "Private")
    with demo_places() as places:
        app = launch(places=places)
        assert app.places().keys() >= {"OpenClaw", "Claude Code", "NeverWrite", "gds-assistant"}
        assert not {"Private", "Warmup"} & set(app.titles())
        assert not app.window.app.problems
        app.menu("View", "Warm-up agents")
        app.window.conversation_list.filter_bar.title.setText("Warm")
        app.settle()
        assert "Warmup" in app.titles()
        launch.quit()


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


def test_the_list_filters_by_title_and_by_a_range_that_any_message_falls_in(launch, agent):
    spread = Session("spread")
    for day in ("2026-01-10", "2026-02-10", "2026-03-10"):
        spread.user("Pruning the pear", entry={"timestamp": f"{day}T12:00:00Z"})
    agent.live(spread)
    write_chats(agent, "Pear jam", "Plum jam")
    app = launch()
    app.press("Ctrl+L")
    app.type("PEAR")
    app.settle()
    assert sorted(app.titles()) == ["Pear jam", "Pruning the pear"]
    bar = app.window.conversation_list.filter_bar
    bar.period.setCurrentText("Between…")
    for (first, last), expected in {(9, 11): ["Pruning the pear"], (15, 20): []}.items():
        bar.since.setDate(QDate(2026, 2, first))
        bar.until.setDate(QDate(2026, 2, last))
        app.settle()
        assert app.titles() == expected
    app.click_button("Clear filter")
    app.settle()
    assert len(app.titles()) == 3


def test_problems_are_listed_and_one_panel_is_open_at_a_time(launch, agent):
    session = Session("s")
    session.turn("Hello", "Hi")
    agent.write("s.jsonl", session.data + b"<b>not json\n")
    app = launch()
    panels = app.window.panels
    assert not panels.isVisible()
    app.click_button("1 problem")
    assert "not valid JSON" in app.until(lambda: app.words(panels) if "JSON" in app.words(panels) else "")
    app.press("Ctrl+I")
    app.until(lambda: "openclaw:s" in app.words(panels))
    assert not panels.panels["problems"].isVisible() and not app.action("Tools", "Problems").isChecked()
    app.click(panels.chevron)
    assert not panels.isVisible()


def test_the_theme_can_be_chosen_and_is_remembered(launch, agent):
    write_chats(agent, "Hello")
    app = launch()
    app.menu("View", "Theme", "Dark")
    app = launch()
    assert app.view.viewport().grab().toImage().pixelColor(2, 2).name() == theme.DARK.page
    app.menu("View", "Theme", "Light")
    assert app.view.viewport().grab().toImage().pixelColor(2, 2).name() == theme.LIGHT.page


def test_one_or_several_selected_conversations_are_exported(launch, agent, tmp_path):
    write_chats(agent, "First", "Second", "Third")
    app = launch()
    app.open("First")
    app.press("Ctrl+E")
    app.answer("Export…")
    assert app.choose_file(tmp_path / "one.json") == "conversation-s0.json"
    app.until(lambda: "Exported 1 conversation" in app.window.status.summary.text())
    app.open("Third", Qt.KeyboardModifier.ControlModifier)
    app.click_button("Export")
    app.answer("Export…")
    app.choose_file(tmp_path / "two.json")
    app.until(lambda: "Exported 2 conversations" in app.window.status.summary.text())
    exported = json.loads((tmp_path / "two.json").read_bytes())["conversations"]
    assert [conversation["title"] for conversation in exported] == ["Third", "First"]
    assert times.parse_time(exported[0]["updated_at"]) > times.parse_time(exported[1]["updated_at"])


def test_a_cancelled_export_leaves_nothing(launch, agent, tmp_path):
    write_chats(agent, "First")
    app = launch()
    app.press("Ctrl+E")
    app.answer("Export…")
    app.choose_file(tmp_path / "out.json")
    app.answer("Cancel")
    app.until(lambda: "cancelled" in app.window.status.summary.text())
    assert not list(tmp_path.iterdir())


def test_rows_keep_their_heights_as_the_list_changes(launch, agent):
    for number, hour in enumerate((0, 1, 48, 49, 96)):
        agent.live(
            Session(f"s{number}", hour=hour).turn(
                f"Chat {'even' if number % 2 == 0 else 'odd'} {number}", "Yes"
            )
        )
    app = launch()
    table = app.window.conversation_list.list_view
    for words in ("odd", "even", ""):
        app.window.conversation_list.filter_bar.title.setText(words)
        app.settle()
        heights = {(type(row).__name__, table.rowHeight(number)) for number, row in enumerate(table.rows)}
        assert heights == {("Heading", 34), ("ConversationItem", 52)}
