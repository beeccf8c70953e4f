import sqlite3
import stat
from contextlib import closing

import pytest

from reread.model.errors import RereadError
from reread.workspace.schema import STEPS
from reread.workspace.settings import Settings
from reread.workspace.store import Store

NEXT = (*STEPS, "ALTER TABLE settings ADD COLUMN extra TEXT DEFAULT 'new'")


@pytest.fixture
def folder(tmp_path):
    with closing(Store(tmp_path / "data")) as store:
        Settings(store).put("theme", "dark")
    return tmp_path / "data"


def test_the_folder_is_private(folder):
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_a_migration_keeps_the_data_and_a_backup(folder):
    with closing(Store(folder, NEXT)) as store:
        assert store.query("SELECT * FROM settings WHERE name = 'theme'") == [("theme", '"dark"', "new")]
    with closing(sqlite3.connect(folder / f"workspace-v{len(STEPS)}.backup.sqlite")) as backup:
        assert backup.execute("SELECT * FROM settings WHERE name = 'theme'").fetchall() == [
            ("theme", '"dark"')
        ]


def test_a_step_that_fails_changes_nothing(folder):
    with pytest.raises(RereadError, match="left as it is"):
        Store(folder, (*STEPS, "DELETE FROM settings; DROP TABLE missing"))
    with closing(Store(folder)) as store:
        assert Settings(store).get("theme") == "dark"


@pytest.mark.parametrize("reason", ["from a newer Reread", "left as it is"])
def test_a_newer_or_damaged_workspace_is_refused_untouched(cli, folder, monkeypatch, reason):
    file = folder / "workspace.sqlite"
    if "newer" in reason:
        Store(folder, NEXT).close()
    else:
        file.write_bytes(b"damage" + file.read_bytes()[6:])
    before = file.read_bytes()
    monkeypatch.setenv("REREAD_HOME", str(folder.parent))
    (sentence,) = cli("list", status=1).stderr.splitlines()
    assert reason in sentence and str(file) in sentence
    assert file.read_bytes() == before
