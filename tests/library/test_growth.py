"""However a file grows or is rewritten, the library ends as if it had read the file cold."""

import os
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.history import History
from reread.library import indexer, ingest, page_writer
from reread.library.turns import changed_files_of, turns_of
from reread.places import Places
from reread.sources.base import jsonl as reader
from tests.builders.claude_code import Session, encoded, image, shown, tool_use
from tests.conftest import exported

_STEPS = {
    "prompt": lambda chat, n: chat.prompt(f"Prompt é {n}"),
    "picture": lambda chat, n: chat.prompt([image()]),
    "reply": lambda chat, n: chat.reply(f"Reply {n}", message_id=f"m{n % 3}", tokens=len(chat.lines)),
    "call": lambda chat, n: chat.reply(tool_use(f"c{n % 3}", command=str(n))),
    "result": lambda chat, n: chat.result(f"c{n % 3}", f"Output {n}", is_error=n > 6),
    "huge result": lambda chat, n: chat.result(f"c{n % 3}", f"{n} long\n" * 20_000),
    "spawn": lambda chat, n: chat.reply(tool_use(f"c{n % 3}", "Task", prompt="Job", description=str(n))),
    "subagent": lambda chat, n: chat.prompt("Job", isSidechain=True, parentUuid=None),
    "sidechain": lambda chat, n: chat.reply(f"Aside {n}", isSidechain=True),
    "rewind": lambda chat, n: chat.prompt(f"Instead {n}", parentUuid=f"chat-{n}"),
    "compact": lambda chat, n: chat.compact(f"Summary {n}"),
    "progress": lambda chat, n: chat.line("progress"),
    "summary": lambda chat, n: chat.bookkeeping("summary", summary=f"Title {n}", leafUuid=f"chat-{n}"),
    "repeat": lambda chat, n: chat.lines.extend(chat.lines[n : n + 2]),
    "damage": lambda chat, n: chat.lines.append(b'{"type":"user","mess' if n % 2 else b"broken\n"),
}


@st.composite
def session_data(draw):
    chat = Session()
    steps = st.tuples(st.sampled_from(list(_STEPS)), st.integers(0, 9))
    for name, number in draw(st.lists(steps, min_size=8, max_size=30)):
        _STEPS[name](chat, number)
    return b"".join(line if isinstance(line, bytes) else encoded(line) for line in chat.lines)


def _contents(history):
    history.sync.run()
    return exported(history), history.diagnostics.problems()


def _contents_and_rows(history):
    contents, database = _contents(history), history.sync.database
    copies = [each.copy.number for each in history.conversations.all().conversations]
    return contents, [(turns_of(database, copy), changed_files_of(database, copy)) for copy in copies]


@settings(max_examples=25)
@given(
    versions=st.lists(session_data(), min_size=1, max_size=2),
    chance=st.randoms(use_true_random=True),
    saves_often=st.booleans(),
)
def test_incremental_equals_cold(versions, chance, saves_often):
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "chat.jsonl")
        file.touch()
        with (
            History(Places.under(Path(scratch, "warm")), [str(file)]) as warm,
            pytest.MonkeyPatch.context() as patch,
        ):
            patch.setattr(page_writer, "PAGE_ENTRIES", 3)
            if saves_often:
                patch.setattr(reader, "CHECKPOINT_BYTES", 700)
                patch.setattr(ingest, "_SAVE_AT_CHECKPOINT", 1)
                patch.setattr(indexer, "_FIRST_BATCH_SECONDS", 0)
            for data in versions:
                ends = [match.start() for match in re.finditer(b"\n", data)] or [0]
                cuts = [chance.choice(ends) + chance.choice([0, 1, 1, 40]) for _ in range(6)]
                for cut in [*sorted(cuts), len(data)]:
                    file.write_bytes(data[:cut])
                    warm.sync.run()
            grown = _contents_and_rows(warm)
        with History(Places.under(Path(scratch, "cold")), [str(file)]) as cold:
            assert grown == _contents_and_rows(cold)


@pytest.fixture
def chat(history, tmp_path):
    chat = Session()
    chat.turn("Hello", "Hi")
    chat.write(tmp_path)
    history.folders.add(tmp_path, received=False)
    history.sync.run()
    return chat


def test_a_half_written_line_is_silent_until_it_is_complete(chat, history, tmp_path):
    chat.prompt("More")
    chat.write(tmp_path, chat.data[:-20])
    (found,), problems = _contents(history)
    assert (shown(found), problems) == (["Hello", "Hi"], [])
    chat.write(tmp_path)
    assert shown(_contents(history)[0][0]) == ["Hello", "Hi", "More"]


def test_a_rewrite_of_the_same_size_and_time_or_a_shorter_one_is_read_again(chat, history, tmp_path):
    before = (tmp_path / "chat.jsonl").stat()
    file = chat.write(tmp_path, chat.data.replace(b"Hello", b"Howdy"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shown(_contents(history)[0][0]) == ["Howdy", "Hi"]
    chat.write(tmp_path, encoded(chat.lines[0]))
    assert shown(_contents(history)[0][0]) == ["Hello"]
    file.unlink()
    assert _contents(history) == ([], [])


def test_only_appended_lines_are_parsed(chat, history, tmp_path, monkeypatch):
    parsed, read_records = [], reader.read_records

    def noted(*arguments, **options):
        for record in read_records(*arguments, **options):
            parsed.append(record.value)
            yield record

    monkeypatch.setattr(reader, "read_records", noted)
    history.sync.run()
    heartbeat = chat.line("progress")
    chat.write(tmp_path)
    history.sync.run()
    assert parsed == [heartbeat]


@pytest.mark.parametrize("turns_between", [0, 40])
def test_an_appended_repeat_of_an_old_line_is_dropped(chat, history, tmp_path, turns_between):
    for number in range(turns_between):
        chat.turn(f"Question {number}", f"Answer {number}")
    chat.lines.append(chat.lines[0])
    chat.prompt("Last")
    chat.write(tmp_path)
    texts = shown(_contents(history)[0][0], active=True)
    assert (texts.count("Hello"), len(texts), texts[-1]) == (1, 3 + 2 * turns_between, "Last")
