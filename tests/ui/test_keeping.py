import sys
from contextlib import closing

import pytest

from reread.library.locks import search_lock
from tests.builders import opencode2
from tests.builders.claude_code import Session
from tests.builders.opencode import open_database
from tests.cli.test_keep import STAND_INS


def test_the_first_launch_tells_and_a_deleted_chat_is_restored_and_forgotten(home, history, launch):
    session = Session()
    session.turn("Plan the shop", "A plan")
    file = session.write(home / ".claude/projects/-shop")
    user = launch()
    assert str(history.keep_rules.folder) in user.words(user.window.keeping_notice)
    user.click_button("OK")
    user.until(lambda: list(history.keep_rules.folder.glob("*.kept")))
    file.unlink()
    user.until(lambda: user.places().get("Kept after deletion") == 1)
    user.click_button("Restore")
    user.until(lambda: "Kept after deletion" not in user.places())
    assert file.read_bytes() == session.data

    user = launch()
    assert not user.window.keeping_notice.isVisible()
    user.menu("Conversation", "Forget")
    assert "cannot be undone" in user.answer("Forget")
    user.until(lambda: user.titles() == [])
    assert (history.keeper.copies.size(), file.exists()) == (0, True)
    geometry = history.settings.get("window")["geometry"]
    user.window.resize(1010, 710)
    user.until(lambda: history.settings.get("window")["geometry"] != geometry)
    assert "conversation" not in history.settings.get("window")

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


@pytest.mark.skipif(sys.platform != "linux", reason="The stand-in is for cron.")
def test_preferences_schedule_the_daily_run(history, launch, tmp_path, monkeypatch):
    (tmp_path / "crontab").write_text(f"#!/bin/sh\n{STAND_INS['crontab']}\n")
    (tmp_path / "crontab").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    user = launch()
    user.click_button("Change…")
    user.until(lambda: user.button("Also copy once a day"))
    switch = user.button("Also copy once a day")
    for scheduler in ("cron", None):
        switch.click()
        user.until(lambda wanted=scheduler: history.schedule.scheduler() == wanted and switch.isEnabled())
        assert switch.isChecked() == bool(scheduler)
    user.answer("Close")


def test_copies_are_kept_while_the_search_index_is_held_up(home, history, launch):
    session = Session()
    session.turn("Plan the shop", "A plan")
    session.write(home / ".claude/projects/-shop")
    history.sync.run()
    with search_lock(history.places.cache):
        launch().until(lambda: list(history.keep_rules.folder.glob("*.kept")))
        assert not history.sync.is_all_searchable()
