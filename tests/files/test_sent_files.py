"""Files as people send them read like the clean file, or name their fault."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile

import pytest
import zstandard

from reread.model import limits
from reread.model.times import parse_time
from tests.builders import codex, gemini, pi
from tests.builders.claude_code import Session, encoded, shown
from tests.builders.turns import TURNS, WRITERS
from tests.exporting import export_all

ID = "0b0e7c1a-5d52-4c3e-9a11-3f2c7d9e6a01"


def zipped(data, method=zipfile.ZIP_DEFLATED, name="log.jsonl"):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        archive.writestr(name, data)
    return out.getvalue()


def tarred(data):
    out, member = io.BytesIO(), tarfile.TarInfo("./logs/log.jsonl")
    member.size = len(data)
    with tarfile.open(fileobj=out, mode="w") as archive:
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def records(data):
    return [json.loads(line) for line in data.split(b"\n") if line]


FORMS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstandard.compress,
    "tar": tarred,
    "tar.gz": lambda data: gzip.compress(tarred(data)),
    "zip with bzip2": lambda data: zipped(data, zipfile.ZIP_BZIP2),
    "zip with LZMA in a zip": lambda data: zipped(zipped(data, zipfile.ZIP_LZMA), name="inner.zip"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "greeting": lambda data: b"Hello,\n[Ticket 12] here it is:\n\n" + data + b"\nThanks!\n",
    "fence": lambda data: b"```json\n" + data + b"\n```\n",
}
FORMS_OF_LINES = {
    "quoted in a mail": lambda data: b"".join(b"> " + line for line in data.splitlines(keepends=True)),
    "array": lambda data: json.dumps(records(data)).encode(),
    "indented array in a fence, gzipped": lambda data: gzip.compress(
        b"```\n" + json.dumps(records(data), indent=2).encode() + b"\n```"
    ),
}
LINE_SOURCES = ("claude-code", "codex", "pi", "openclaw", "gemini")
CASES = [("claude-code", form) for form in FORMS | FORMS_OF_LINES]
CASES += [(source, "indented array in a fence, gzipped") for source in LINE_SOURCES[1:]]
CASES += [
    (source, "greeting") for source in ("chatgpt", "claude-ai", "gds-assistant", "neverwrite", "export")
]


@pytest.mark.parametrize(("source", "form"), CASES)
def test_a_file_reads_like_the_clean_one(read, tmp_path, source, form):
    for name in ("clean", "sent"):
        (tmp_path / name).mkdir()
    clean = WRITERS[source](tmp_path / "clean", TURNS)
    (expected,) = read(clean)
    (sent := tmp_path / "sent" / "session (1).txt").write_bytes(
        (FORMS | FORMS_OF_LINES)[form](clean.read_bytes())
    )
    for path in (sent, sent.parent):
        (found,) = read(path)
        assert (found["id"], found["entries"], read.problems) == (expected["id"], expected["entries"], [])


def chat(name=ID, prompt="Refund?"):
    session = Session(name)
    session.turn(prompt, "Café closed")
    return session


@pytest.mark.parametrize(
    "write",
    [
        lambda _folder, name: (
            encoded({"type": "ai-title", "aiTitle": name, "sessionId": name}) + chat(name, name).data
        ),
        lambda folder, name: codex.Rollout(id=name).prompt(name).reply("Yes").write(folder).read_bytes(),
        lambda _folder, name: pi.Session(name).user(name).assistant("Yes").data,
        lambda _folder, name: encoded({"sessionId": name, "projectHash": "p"}, gemini.user(name, name)),
    ],
)
def test_two_sessions_in_one_file_are_two_conversations(read, tmp_path, write):
    other = ID.replace("a", "c")
    (file := tmp_path / "both.jsonl").write_bytes(write(tmp_path / "a", ID) + write(tmp_path / "b", other))
    assert {found["native_id"]: found["title"] for found in read(file)} == {ID: ID, other: other}
    assert read.problems == []


def receive(history, folder, **files):
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    history.folders.add(folder, received=True)
    history.sync.run()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-20], "cut short"),
        (lambda data: zipped(data[:-20]), "cut short"),
        (lambda data: gzip.compress(data)[:-8], "cut short"),
        (lambda data: json.dumps(records(data)).encode()[:-20], "cut short"),
        (lambda data: data.decode().encode("cp1252"), "not UTF-8"),
        (lambda data: data.replace(b"2026-03-02T", b"02/03/2026 "), "such as “02/03/2026"),
    ],
)
def test_a_fault_is_named_in_problems_and_in_exports(history, tmp_path, spoil, cause):
    receive(history, tmp_path, log=spoil(chat().data))
    (problem,) = history.diagnostics.problems()
    out = io.BytesIO()
    export_all(history, out)
    (found,) = json.loads(out.getvalue())["conversations"]
    assert (cause in problem.reason, shown(found)[0], shown(found)[-1]) == (True, "Refund?", problem.reason)


def test_a_cut_file_that_is_completed_loses_its_notice(history, tmp_path):
    receive(history, tmp_path, log=chat().data[:-20])
    with (tmp_path / "log").open("ab") as out:
        out.write(chat().data[-20:])
    history.sync.run()
    assert (
        history.diagnostics.problems(),
        history.conversations.all().conversations[0].copy.entry_count,
    ) == ([], 2)


@pytest.mark.parametrize(
    "text",
    [
        "2026/03/02 09:00:00",
        "2026-03-02 09:00:00 UTC",
        "Mon, 02 Mar 2026 10:00:00 +0100",
        "/Date(1772442000000)/",
    ],
)
def test_a_time_in_another_plain_spelling_reads_right(text):
    assert parse_time(text) == parse_time("2026-03-02T09:00:00Z")


def test_no_received_file_is_passed_over_in_silence(history, cli, tmp_path):
    idle = encoded({"type": "ai-title", "aiTitle": "Idle"})
    files = {"notes.txt": b"Call back", "empty": b"", "idle": idle, "logs.7z": b"7z\xbc\xaf\x27\x1c"}
    files |= {
        "cut.zip": zipped(chat().data)[:-30],
        "letter.docx": zipped(b"<xml/>", name="word/document.xml"),
    }
    receive(history, tmp_path, **files, **{"agent-a.jsonl": chat().data, "agent-a.meta.json": b"{}"})
    skipped = {each["path"].rpartition("/")[2]: each["reason"] for each in cli("index", "--json")["skipped"]}
    assert skipped == {
        "notes.txt": "it is not in a format that Reread reads",
        "letter.docx": "it is not in a format that Reread reads",
        "empty": "it is empty",
        "idle": "it holds no messages",
        "logs.7z": "it is a 7z archive; unpack it first",
        "cut.zip": "the zip is incomplete: its end is missing",
    }


def test_a_cut_archive_that_gave_a_conversation_is_a_problem_and_not_skipped(history, cli, tmp_path):
    whole = tarred(chat().data + b" " * 20_000)
    receive(history, tmp_path, **{"logs.tar": whole[: whole.index(b" " * 20_000) + 9000]})
    result = cli("index", "--json")
    assert (result["conversations"], result["skipped"], bool(result["problems"])) == (1, [], True)


def test_a_document_that_quotes_a_record_is_no_conversation(read, tmp_path):
    (tmp_path / "format.md").write_bytes(
        b"Words about the format.\n" * 60 + b"```\n" + chat().data + b"```\n"
    )
    assert (read(tmp_path), read.problems) == ([], [])


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_understates_its_size_is_refused(read, tmp_path, method):
    data = chat().data + b"\n" * 2_000_000
    (tmp_path / "lie.zip").write_bytes(
        zipped(data, method).replace(struct.pack("<I", len(data)), struct.pack("<I", 900))
    )
    assert read(tmp_path) == []
    assert [problem.reason for problem in read.problems] == [limits.UNDERSTATES_SIZE]


@pytest.mark.parametrize(
    "pack", [bz2.compress, zstandard.compress, lambda data: gzip.compress(gzip.compress(data))]
)
def test_the_size_limit_holds_for_every_compression(read, tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "EXPANSION_BYTES", 1 << 20)
    (tmp_path / "bomb").write_bytes(pack(chat().data + b" " * (4 << 20)))
    assert read(tmp_path) == []
    assert [problem.reason for problem in read.problems] == [limits.EXPANDS_TOO_FAR]


def test_archives_are_opened_only_so_deep(read, tmp_path):
    data = chat().data
    for _ in range(limits.ARCHIVE_LEVELS + 1):
        data = zipped(data)
    (tmp_path / "deep.zip").write_bytes(data)
    assert (read(tmp_path), [problem.reason for problem in read.problems]) == ([], [limits.ARCHIVES_TOO_DEEP])
