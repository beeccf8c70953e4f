"""Pages, blobs, worker processes and a damaged cache."""

import base64
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from reread.history import History
from reread.library import indexer
from reread.library.locks import is_pages_lock_awaited, pages_lock
from reread.library.rows import encoded_row, entry_of, pack_page, rows_of
from reread.model.entries import Message
from reread.model.errors import Busy, Outdated
from reread.places import Places
from reread.sources.claude_code.reader import ClaudeReader
from reread.sync import Stage
from tests.builders.claude_code import Session, image, shown, tool_use
from tests.conftest import exported
from tests.exporting import export_all


@pytest.fixture
def opened(history, tmp_path):
    history.folders.add(tmp_path, received=False)

    def opened(chat):
        chat.write(tmp_path)
        history.sync.run()
        snapshot = history.conversations.all()
        return history.annotations.open(snapshot, snapshot.find(chat.name))

    return opened


def library_file(history):
    return next(history.places.cache.glob("library-*/library.sqlite"))


def blob_count(history):
    with closing(sqlite3.connect(library_file(history))) as connection:
        return connection.execute("SELECT count(*) FROM blobs").fetchone()[0]


def long_chat(name="chat", turns=100):
    chat = Session(name)
    for number in range(turns):
        chat.turn(f"Question {number}", f"Answer {number}")
    return chat


def test_an_image_is_stored_once_and_goes_with_its_last_user(history, opened, tmp_path):
    data = base64.b64encode(random.Random(1).randbytes(5000)).decode()
    for chat in (Session("one"), Session("two")):
        chat.prompt([image(data)])
        chat.tool("Read", [image(data)], file_path="a.png")
        transcript = opened(chat)
        assert [transcript.whole(transcript.entry(at)).images[0].data for at in (0, 1)] == [data, data]
    for name, left in [("one", 1), ("two", 0)]:
        assert blob_count(history) == 1
        (tmp_path / f"{name}.jsonl").unlink()
        history.sync.run()
        assert blob_count(history) == left


def test_a_huge_call_is_cut_in_its_page_and_whole_on_request(opened):
    chat, output, content = Session(), "line\n" * 500_000, "x" * 1_000_000
    chat.reply(tool_use("call", "Write", file_path="a.txt", content=content))
    opened(chat)
    chat.result("call", output)
    transcript = opened(chat)
    preview = transcript.entry(0)
    assert len(repr(preview)) < 50_000 and preview.cut.line_count == 500_000
    whole = transcript.whole(preview)
    assert (whole.text, whole.input["content"]) == (output, content)


def test_what_a_reader_gave_before_it_failed_is_stored(opened, monkeypatch):
    events = ClaudeReader.events
    monkeypatch.setattr(
        ClaudeReader, "events", lambda reader, record: 1 / 0 if record.line == 3 else events(reader, record)
    )
    chat = Session()
    chat.turn("One", "Two")
    chat.turn("Three", "Four")
    assert [entry.text for _, entry in opened(chat).entries(range(2))] == ["One", "Two"]


def test_a_value_of_an_odd_type_does_not_cost_its_page():
    entries = [Message(key="a", role="user", text="One", model=5), Message(key="b", role="assistant")]
    assert [*map(entry_of, rows_of(pack_page(map(encoded_row, entries))))] == entries


def test_a_late_result_reaches_an_old_page_and_leaves_the_others(opened):
    chat = Session()
    chat.reply(tool_use("slow", command="sleep"))
    chat.lines += [line | {"sessionId": "chat"} for line in long_chat("rest").lines]
    before = opened(chat).pages
    chat.result("slow", "At last")
    after = opened(chat)
    assert after.entry(0).text == "At last"
    assert [before.version_at(at) == after.pages.version_at(at) for at in (0, 100, 200)] == [
        False,
        True,
        True,
    ]
    assert '"sleep"' in after.raw_record(after.entry(0)) and '"At last"' in after.raw_record(after.entry(0))


def test_an_open_transcript_survives_growth_but_not_a_rewrite(opened):
    first = opened(long_chat())
    opened(long_chat(turns=200))
    assert first.entry(199).text == "Answer 99"
    opened(long_chat(turns=3))
    with pytest.raises(Outdated):
        first.entry(0)


@pytest.mark.parametrize("damage", ["header", "page"])
def test_a_damaged_library_is_rebuilt(history, opened, damage):
    opened(long_chat())
    before, file = exported(history), library_file(history)
    history.close()
    if damage == "header":
        file.write_bytes(b"rubbish" * 1000)
    else:
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("UPDATE pages SET data = substr(data, 1, 40)")
    with History(history.places) as again:
        again.sync.run()
        file = export_all(again, str(history.places.data.parent / "out.json")).files[0]
        assert b"Answer 99" in file.read_bytes() and exported(again) == before


def test_worker_processes_give_the_same_library(read, tmp_path, home, monkeypatch):
    for number in range(12):
        long_chat(f"chat{number}", turns=number + 1).write(tmp_path)
    alone = read(tmp_path)
    assert sorted(len(shown(found)) for found in alone) == list(range(2, 26, 2))
    monkeypatch.setattr(indexer, "_WORTH_WORKERS_BYTES", 0)
    assert read(tmp_path) == alone


def test_workers_keep_the_lock_between_batches_until_it_is_asked_for(history, tmp_path, monkeypatch):
    for number in range(40):
        long_chat(f"chat{number}", turns=1).write(tmp_path)
    for name in ("_WORTH_WORKERS_BYTES", "_FIRST_BATCH_SECONDS", "_BATCH_SECONDS"):
        monkeypatch.setattr(indexer, name, 0)
    history.folders.add(tmp_path, received=False)
    history.sync.run(Stage.SCAN)
    history.sync.indexer.run_batch()
    cache = history.places.cache
    with pytest.raises(Busy), pages_lock(cache, lock_timeout=0):
        pass

    def count_in_turn():
        with pages_lock(cache):
            return len(history.conversations.all().conversations)

    with ThreadPoolExecutor(1) as other:
        counted = other.submit(count_in_turn)
        while not is_pages_lock_awaited(cache):
            time.sleep(0.05)
        while history.sync.indexer.has_work:
            history.sync.indexer.run_batch()
    assert 0 < counted.result() < len(history.conversations.all().conversations) == 40


def test_a_second_indexer_is_told_that_the_first_is_busy(history, tmp_path):
    long_chat().write(tmp_path)
    history.folders.add(tmp_path, received=False)
    with History(Places.of_user()) as other:
        other.conversations.all()
        with other.sync.indexer.locked(), pytest.raises(Busy):
            history.sync.run(lock_timeout=0.02)
    history.sync.run(lock_timeout=0.02)
    assert len(history.conversations.all().conversations) == 1
