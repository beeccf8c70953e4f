import json
import os

import pytest

from reread.model.errors import Cancelled, RereadError
from tests.builders import neverwrite
from tests.builders.gds_assistant import conversation, user, write_export
from tests.exporting import export_all


@pytest.fixture
def export(history, tmp_path):
    """Exports one conversation, whose source file has the very name that its export would get."""
    write_export(tmp_path / "conversation-c1.json", conversation("c1", user("Hi")))
    history.folders.add(tmp_path, received=False)
    history.sync.run()
    return lambda out, *report: export_all(history, str(out), *report).files[0]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_generated_name_steps_past_other_files_and_only_a_named_export_is_replaced(export, tmp_path):
    (tmp_path / "conversation-c1-2.json").write_text('{"conversations": []}')
    before = contents(tmp_path)
    file = export(tmp_path)
    assert export(file) == file == tmp_path / "conversation-c1-3.json"
    assert contents(tmp_path) == before | {file: file.read_bytes()}
    assert export(tmp_path) == tmp_path / "conversation-c1-4.json"
    assert json.loads(file.read_bytes())["conversations"][0]["id"] == "gds-assistant:c1"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("conversation-c1.json", "is the file being exported"),
        ("link", "is the file being exported"),
        ("mine.txt", "is not a Reread export"),
        ("empty", "is not a Reread export"),
        ("mine.txt/out.json", "Not a directory"),
        ("pipe", "is not a regular file"),
        ("vault/.neverwrite/sessions/out.json", "does not write to"),
    ],
)
def test_a_given_name_is_refused(export, tmp_path, name, reason):
    (tmp_path / "mine.txt").write_text("Mine")
    (tmp_path / "empty").touch()
    (tmp_path / "link").symlink_to("conversation-c1.json")
    os.mkfifo(tmp_path / "pipe")
    neverwrite.sessions_of(tmp_path / "vault").mkdir(parents=True)
    before = contents(tmp_path)
    with pytest.raises(RereadError, match=reason):
        export(tmp_path / name)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["earlier.json", "new.json", "new/folders/out.json"])
def test_cancelling_leaves_everything_as_it_was(export, tmp_path, name):
    def cancel(_progress):
        raise Cancelled

    export(tmp_path / "earlier.json")
    before = contents(tmp_path)
    with pytest.raises(Cancelled):
        export(tmp_path / name, cancel)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_the_file_appears_only_when_whole_and_a_kill_leaves_no_part(
    export, tmp_path, monkeypatch, has_nameless_files
):
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (file := tmp_path / "out" / "chat.json").parent.mkdir()
    file.with_name(".abandoned.reread-part").write_text("Half")
    meanwhile = set()
    export(file, lambda _progress: meanwhile.update(file.parent.iterdir()))
    assert file not in meanwhile and len(meanwhile) == (not hasattr(os, "O_TMPFILE"))
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    ("native_id", "safe"), [("../../up", "_.__._up"), ("-a b/é", "-a_b__"), ("x" * 300, "x" * 120)]
)
def test_an_id_cannot_steer_the_file(history, tmp_path, native_id, safe):
    history.folders.add(
        write_export(tmp_path / "in.json", conversation(native_id, user("Hi"))), received=True
    )
    history.sync.run()
    file = export_all(history, str(tmp_path)).files[0]
    assert file == tmp_path / f"conversation-{safe}.json"
