from contextlib import closing

from tests.builders import opencode2
from tests.builders.claude_code import Session
from tests.builders.opencode import open_database


def test_the_first_launch_tells_and_a_deleted_chat_is_restored_and_forgotten(home, history, launch):
    session = Session()
    session.turn("Plan the shop", "A plan")
    file = session.write(home / ".claude/projects/-shop")
    user = launch()
    assert str(history.keep_rules.folder) in user.words(user.window.keeping.notice)
    user.click_button("OK")
    user.until(lambda: list(history.keep_rules.folder.glob("*.kept")))
    file.unlink()
    user.until(lambda: user.places().get("Kept after deletion") == 1)
    user.click_button("Restore")
    user.until(lambda: "Kept after deletion" not in user.places())
    assert file.read_bytes() == session.data

    user = launch()
    assert not user.window.keeping.notice.isVisible()
    user.menu("Conversation", "Forget")
    assert "cannot be undone" in user.answer("Forget")
    user.until(lambda: user.titles() == [])
    assert (history.keeper.copies.size(), file.exists()) == (0, True)

    user.menu("File", "Preferences")
    titles = user.dialog().focusWidget()
    titles.setCurrentItem(
        next(titles.item(row) for row in range(titles.count()) if titles.item(row).text() == "Keeping")
    )
    user.button("Keep a copy").click()
    user.click_button("Read them again")
    user.answer("Close")
    user.until(lambda: user.titles() == ["Plan the shop"])
    assert not history.keep_rules.is_on()


def test_restoring_from_a_database_names_the_command_that_is_left_to_run(home, history, launch):
    root = home / ".local/share/opencode"
    with closing(open_database(root)) as connection:
        opencode2.Session("a").turn("Plan the shop", "A plan").store(connection)
        user = launch()
        user.click_button("OK")
        user.until(lambda: list(history.keep_rules.folder.glob("*.kept")))
        connection.executescript("DELETE FROM session_v2; DELETE FROM session_message")
    user.until(lambda: user.places().get("Kept after deletion") == 1)
    user.click_button("Restore")
    assert "opencode session import" in user.answer("Close")
    assert (root / "restored/ses_a.json").is_file()
