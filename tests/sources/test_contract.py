"""What every source promises. A new source needs one writer here."""

import json
import shutil
from codecs import BOM_UTF8
from importlib.resources import files

import jsonschema
import pytest

from reread.sources.registry import SOURCES
from reread.sources.scanning import Scan
from tests.builders import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    gds_assistant,
    gemini,
    neverwrite,
    openclaw,
    opencode,
    pi,
)
from tests.builders.resaved import RESAVINGS
from tests.conftest import exported

SCHEMA = json.loads(files("reread.resources").joinpath("conversation.schema.json").read_bytes())
# Each twice, because entries that look alike still need keys of their own.
TURNS = [("Café\u2028open?", "Yes 🙂")] * 2


def write_openclaw(folder, turns):
    session = openclaw.Session("chat").add("custom", customType="model-snapshot")
    for prompt, reply in turns:
        session.user(prompt).assistant(openclaw.call("c1")).result("c1", "ok").assistant(reply)
    (folder / "chat.jsonl").write_bytes(session.data)
    return folder / "chat.jsonl"


def write_claude_code(folder, turns):
    session = claude_code.Session("chat")
    for prompt, reply in turns:
        session.prompt(prompt)
        session.reply(claude_code.tool_use("c1"))
        session.result("c1", "ok")
        session.reply(reply)
    return session.write(folder)


def write_codex(folder, turns):
    rollout = codex.Rollout()
    for prompt, reply in turns:
        rollout.prompt(prompt).call("c1").output("c1", "ok").reply(reply)
    return rollout.write(folder)


def write_pi(folder, turns):
    session = pi.Session("chat")
    for prompt, reply in turns:
        session.user(prompt).assistant(pi.call("c1")).result("c1", "ok").assistant(reply)
    return pi.write(folder, session)


def write_opencode(folder, turns):
    """The session's own file, which leads to those of its messages."""
    session = opencode.Session("chat")
    for prompt, reply in turns:
        session.user(prompt).assistant(opencode.tool(), reply)
    return session.write(folder.parents[2] if folder.name == "global" else folder)


def write_neverwrite(folder, turns):
    """The one-file form: the other is addressed by byte offset, so it cannot be saved again."""
    rows = []
    for number, (prompt, reply) in enumerate(turns):
        rows += [neverwrite.prompt(f"u{number}", prompt), neverwrite.tool(number, "ok")]
        rows.append(neverwrite.row(f"a{number}", reply))
    return neverwrite.save_legacy(folder, "chat", rows, "chat.json")


def write_gds_assistant(folder, turns):
    gds, messages = gds_assistant, []
    for prompt, reply in turns:
        messages += [gds.user(prompt), gds.assistant(gds.call("c1"))]
        messages += [gds.user(gds.result("c1", "ok")), gds.assistant(reply)]
    return gds.write_export(folder / "chat.json", gds.conversation("chat", *messages))


def write_gemini(folder, turns):
    records = []
    for number, (prompt, reply) in enumerate(turns):
        records += [gemini.user(f"u{number}", prompt), gemini.reply(f"c{number}", "", gemini.call())]
        records.append(gemini.reply(f"a{number}", reply))
    return gemini.write_log(folder, *records)


def write_chatgpt(folder, turns):
    chat = chatgpt.Chat()
    for number, (prompt, reply) in enumerate(turns):
        chat.user(f"u{number}", prompt).tool(f"c{number}", "python", "1", "ok").reply(f"a{number}", reply)
    return chatgpt.write_export(folder, chat)


def write_claude_ai(folder, turns):
    site, messages = claude_ai, []
    for number, (prompt, reply) in enumerate(turns):
        blocks = (site.use("repl"), site.result("repl", "ok"), reply)
        messages += [
            site.message(f"u{number}", "human", prompt),
            site.message(f"a{number}", "assistant", *blocks),
        ]
    return site.write_export(folder, site.conversation(*messages))


def write_export(folder, turns):
    entries = []
    for prompt, reply in turns:
        entries.append({"kind": "message", "role": "user", "text": prompt})
        entries.append({"kind": "tool_call", "name": "read", "output": "ok", "status": "done"})
        entries.append({"kind": "message", "role": "assistant", "text": reply})
    keyed = [entry | {"key": f"k{number}"} for number, entry in enumerate(entries)]
    conversations = [{"source": "openclaw", "native_id": "chat", "entries": keyed}]
    document = {"format": "reread.conversation", "version": 1, "conversations": conversations}
    (folder / "chat.json").write_text(json.dumps(document, indent=2))
    return folder / "chat.json"


WRITERS = {
    "openclaw": write_openclaw,
    "claude-code": write_claude_code,
    "codex": write_codex,
    "pi": write_pi,
    "opencode": write_opencode,
    "neverwrite": write_neverwrite,
    "gds-assistant": write_gds_assistant,
    "gemini": write_gemini,
    "chatgpt": write_chatgpt,
    "claude-ai": write_claude_ai,
    "export": write_export,
}


@pytest.fixture(params=[source.name for source in SOURCES])
def source(request):
    return request.param


@pytest.fixture
def file(source, tmp_path):
    (tmp_path / "in").mkdir()
    return WRITERS[source](tmp_path / "in", TURNS)


def assert_well_formed(conversation):
    keys, seqs = ([entry[name] for entry in conversation["entries"]] for name in ("key", "seq"))
    assert len(set(keys)) == len(keys), conversation["id"]
    assert seqs == sorted(set(seqs)), conversation["id"]


def test_everything_said_is_read_in_order(read, file):
    (found,) = read(file)
    assert not read.problems
    assert [entry.get("text", entry.get("status")) for entry in found["entries"]] == [
        part for prompt, reply in TURNS for part in (prompt, "done", reply)
    ]
    assert_well_formed(found)
    jsonschema.validate({"format": "reread.conversation", "version": 1, "conversations": [found]}, SCHEMA)


@pytest.mark.parametrize("name", ["chat.JSONL", "chat.JSON", "my chät (1).txt"])
def test_a_file_is_recognised_by_content(read, source, file, name):
    (original,) = read(file)
    renamed = file.rename(file.with_name(name))
    for path in (renamed, renamed.parent):
        assert [unit.source for unit in Scan(SOURCES).units(str(path))] == [source]
    assert read(renamed)[0]["entries"] == original["entries"]


@pytest.mark.parametrize("how", RESAVINGS)
def test_a_file_saved_again_reads_the_same(read, file, how):
    original, data, resave = read(file), file.read_bytes(), RESAVINGS[how]
    if file.suffix == ".jsonl" and not resave(b"{}\n").startswith((BOM_UTF8, b"\n", b"{}\r")):
        data = b"".join(resave(line).replace(b"\n", b"") + b"\n" for line in data.splitlines())
    else:
        data = resave(data)
    file.write_bytes(data)
    assert (read(file), read.problems) == (original, [])


def test_a_zip_reads_the_same(read, file, tmp_path):
    assert read(shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "in")) == read(file) != []


def test_keys_outlive_growth_and_a_rebuild(history, read, source, file):
    history.folders.add(file, received=False)
    history.sync.run()
    (before,) = exported(history)
    WRITERS[source](file.parent, TURNS * 2)
    history.sync.run()
    (after,) = exported(history)
    assert (after["entries"][:6], len(after["entries"])) == (before["entries"], 12)
    assert_well_formed(after)
    assert read(file) == [after]


def test_the_samples_are_well_formed_and_reading_changes_no_byte(history, cli, samples, tmp_path):
    # Its own copy, in which no other test has opened a database.
    root = shutil.copytree(samples, tmp_path / "samples", ignore=shutil.ignore_patterns("*-wal", "*-shm"))

    def state():
        return {
            path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()
        }

    before = state()
    cli("index", root)
    cli("export", "--all", "-o", tmp_path / "all.json")
    conversations = json.loads((tmp_path / "all.json").read_bytes())["conversations"]
    for conversation in conversations:
        assert_well_formed(conversation)
    one_of_each = {conversation["source"]: conversation["id"] for conversation in conversations}
    assert one_of_each.keys() == WRITERS.keys() - {"export"}
    for name in one_of_each.values():
        assert cli("show", name, "--include-archived", "--json")["entries"]
    snapshot = history.conversations.all()
    for conversation in snapshot.conversations:
        transcript = history.annotations.open(snapshot, conversation)
        for _, entry in transcript.entries(range(len(transcript.outline))):
            assert not entry.raw or transcript.raw_record(transcript.whole(entry))
    after = state()
    assert [path for path in before if after.get(path) != before[path]] == []
    assert [path for path in after.keys() - before.keys() if not path.name.endswith(("-wal", "-shm"))] == []
