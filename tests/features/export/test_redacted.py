import html
import io
import json
import zipfile

import pytest

from reread.features.export.options import SUFFIXES, Options
from tests.builders.claude_code import PIXEL, Session, image, text
from tests.builders.secrets import planted
from tests.exporting import export_all


def texts_of(file):
    """The bytes as they are, and as a reader of the format would see them."""
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as bundle:
            data = "".join(bundle.read(name).decode() for name in bundle.namelist())
    else:
        data = file.read_text()
    return data + html.unescape(data) + data.replace("\\", "")


@pytest.mark.parametrize("kind", SUFFIXES)
def test_no_planted_secret_is_left_in_any_place_or_format(run_export, history, tmp_path, kind):
    # Each format takes another share of them, since a scan of nothing but secrets is slow.
    chosen = planted()[:2] + planted()[list(SUFFIXES).index(kind) :: 3 * len(SUFFIXES) + 1]
    session = Session("wrenna-notes", cwd="/home/wrenna/shop", gitBranch="wrenna/fix")
    session.prompt([text(planted()[0][1]), image()])
    (file := tmp_path / "file.txt").write_text("old\n")
    for _, holder, _ in chosen:
        session.reply({"type": "thinking", "thinking": holder}, holder)
        session.tool("Bash", holder, command=holder)
        file.write_text("old\n")
        session.edit(file, "old\n", f"{holder}\n")
    history.folders.add(session.write(tmp_path / "logs"), received=False)
    history.sync.run()
    snapshot = history.conversations.all()
    history.annotation_editor.save_note(snapshot, snapshot.conversations[0], planted()[1][1], None)
    pieces = {line for *_, secret in chosen for line in secret.splitlines() if "-----" not in line} | {
        "wrenna",
        PIXEL,
    }

    clear = run_export("--all", "--raw", "--format", kind, "-o", f"{tmp_path}/clear/")
    assert "likely secrets" in clear.stderr
    written = texts_of(next((tmp_path / "clear").iterdir()))
    assert [piece for piece in pieces if piece not in written] == []

    run_export("--all", "--raw", "--redact", "--format", kind, "-o", f"{tmp_path}/safe/")
    (out,) = (tmp_path / "safe").iterdir()
    written = out.name + texts_of(out)
    assert [piece for piece in pieces if piece in written] == []


def test_a_long_export_warns_of_secrets_at_its_start_middle_and_end(run_export, tmp_path):
    session = Session()
    for password in ("Kx7first9q", "Kx7middle9q", "Kx7last9q"):
        for _ in range(15):
            session.turn("Go on", "Nothing to hide. " * 5000)
        session.prompt(f"DB_PASSWORD={password}")
    session.write(tmp_path / "logs")
    assert "3 likely secrets" in run_export(tmp_path / "logs", "-o", tmp_path / "out.json").stderr


def test_a_redacted_export_opens_again_with_one_placeholder_for_one_value(run_export, read, tmp_path):
    session = Session()
    session.turn("Mail a@one.org and b@two.org about Project Kestrel", "Sent to b@two.org, says the text")
    session.write(tmp_path / "logs")
    run_export(tmp_path / "logs", "--word", "kestrel", "--word", "text", "-o", tmp_path / "out.json")
    (found,) = read(tmp_path / "out.json")
    assert found["redacted"] and json.dumps(found).count("[email-2]") == 3
    assert found["entries"][1]["text"].startswith("Sent to [email-2], says the [word-")
    assert "Kestrel" not in json.dumps(found)


@pytest.fixture
def run_export(cli):
    return lambda *arguments: cli("export", *arguments)


def test_a_secret_in_a_command_is_counted_once(history, tmp_path):
    session = Session()
    session.tool("Bash", "Done", command="DB_PASSWORD=quincepie make")
    history.folders.add(session.write(tmp_path / "logs"), received=False)
    history.sync.run()
    outcome = export_all(history, out := io.BytesIO(), options=Options(redacts=True))
    assert [each.count for each in outcome.removed if each.value == "quincepie"] == [1]
    assert b"quincepie" not in out.getvalue()
