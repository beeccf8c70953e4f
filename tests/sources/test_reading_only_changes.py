"""A file that has changed a little is not read again from its start, and still reads as it does cold."""

from base64 import b64decode
from itertools import zip_longest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.model.entries import Entry
from reread.model.events import Checkpoint, Patch, Restart, Select, UnknownType
from reread.sources.registry import SOURCES, source_named
from reread.sources.scanning import Scan
from tests.builders import chatgpt, claude_code
from tests.builders.gemini import TOUCH, call, lines, reply, response, user, write_log
from tests.conftest import exported


def events_of(file, after=()):
    """Reads on from the last checkpoint among the events `after`."""
    (unit,) = Scan(SOURCES).units(str(file))
    states = [None, *(event.state for event in after if type(event) is Checkpoint)]
    return list(source_named(unit.source).read(unit, states[-1]))


def append(file, *records):
    with file.open("ab") as stream:
        stream.write(lines(*records))


def stored(history):
    """Each conversation as it is exported, and the raw records of each entry."""
    history.sync.run()
    snapshot = history.conversations.all()
    transcripts = [
        history.annotations.open(snapshot, conversation) for conversation in snapshot.conversations
    ]
    entries = ((each, entry) for each in transcripts for _, entry in each.entries(range(len(each.outline))))
    return exported(history), [list(transcript.raw_records(entry)) for transcript, entry in entries]


def stored_cold(history, file):
    with history.of_paths([str(file)]) as apart:
        return stored(apart)


RUNNING = {"id": "c1", "name": "read_file", "args": {}, "status": "executing"}
LOG = (user("u1", "One"), reply("a1", "First", call()), user("u2", "Two"), reply("a2", "Second", RUNNING))
LONGER = {"id": "c1", "result": [response("c1", output="ok, and more")]}
CHANGES = {
    "an earlier reply is written again": ([reply("a1", "Amended", call())], {"a1", "a1#2"}),
    "a call finishes": ([reply("a2", "Second", call())], {"a2", "a2#2"}),
    "a result follows its call": ([user("r", [response("c1", output="ok")])], {"a2#2"}),
    "a result is patched": ([{"$patch": {"id": "a1", "toolCalls": [LONGER]}}], {"a1", "a1#2"}),
    "a rewind": ([{"$rewindTo": "u2"}], set()),
    "a rewind and a new prompt": ([{"$rewindTo": "u2"}, user("u3", "Three")], {"u3"}),
    "a rollback by Gemini CLI": ([{"$rewindTo": "u2"}, TOUCH], set()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_a_gemini_log_gives_only_the_entries_that_it_touches(history, tmp_path, change):
    records, touched = CHANGES[change]
    file = write_log(tmp_path / "chats", *LOG)
    history.folders.add(file, received=False)
    history.sync.run()
    before = events_of(file)
    append(file, *records)
    later = events_of(file, before)
    assert Restart() not in later
    assert {event.key for event in later if isinstance(event, Entry | Patch)} == touched
    assert stored(history) == stored_cold(history, file)


@st.composite
def sessions(draw):
    """Batches of records that mostly name messages that exist, as a real log's do."""
    batches, names = [], ["u1", "a1", "u2", "a2"]
    for _ in range(draw(st.integers(1, 4))):
        batches.append(batch := [])
        for kind in draw(st.lists(st.sampled_from("uuaarrwwtpd"), min_size=1, max_size=3)):
            name = draw(st.sampled_from(names[-4:]))
            if kind in "ua":
                names.append(name := f"{kind}{len(names)}")
            calls = draw(st.lists(st.sampled_from([call(), RUNNING]), max_size=2))
            content = draw(st.sampled_from(["Words", "Others", "", [response("c1", output="ok")]]))
            batch += {
                "w": [{"$rewindTo": name}],
                "t": [TOUCH],
                "p": [{"$patch": {"id": name, "toolCalls": [LONGER]}}],
                "d": ["damage"],
            }.get(kind) or [user(name, content) if name[0] == "u" else reply(name, content, *calls)]
    return batches


@settings(max_examples=20)
@given(logs=st.tuples(*[sessions()] * 4))
def test_any_growth_of_a_gemini_log_reads_as_it_does_cold(history, read, tmp_path_factory, logs):
    # Several logs at a time, since making a library costs more than reading one.
    folder = tmp_path_factory.mktemp("chats")
    files = [write_log(folder, *LOG, name=f"session-{n}", session_id=f"s{n}") for n in range(len(logs))]
    with history.of_paths([str(folder)]) as warm:
        warm.sync.run()
        for batches in zip_longest(*logs, fillvalue=[]):
            for file, batch in zip(files, batches, strict=True):
                append(file, *batch)
            warm.sync.run()
        assert exported(warm) == read(folder)


def chat(name, *more):
    made = chatgpt.Chat(name, f"Chat {name}").user("u1", f"About {name}").reply("a1", "Yes")
    for words in more:
        made.user(words, words)
    return made


def test_an_export_downloaded_again_gives_only_the_conversations_that_changed(history, tmp_path):
    novel = chat("novel").reply("a2", {"content_type": "hologram"})
    file = chatgpt.write_export(tmp_path / "in", chat("grown"), chat("same"), novel, chat("deleted"))
    with history.of_paths([str(file)]) as warm:
        warm.sync.run()
        before = events_of(file)
        chatgpt.write_export(tmp_path / "in", chat("new"), chat("grown", "More"), chat("same"), novel)
        later = events_of(file, before)
        assert [event.native_id for event in later if type(event) is Select] == ["new", "grown"]
        assert [event.name for event in later if type(event) is UnknownType] == ["hologram"]
        assert stored(warm) == stored_cold(history, file)


def test_an_unchanged_conversation_is_read_again_when_its_image_arrives(tmp_path):
    asset = "file-" + "a" * 20
    drawn = chat("drawn").user("u2", chatgpt.parts("Look", chatgpt.image(f"file-service://{asset}")))
    file = chatgpt.write_export(tmp_path / "in", drawn, chat("plain"))
    before = events_of(file.parent)
    (file.parent / f"{asset}.png").write_bytes(b64decode(claude_code.PIXEL))
    later = events_of(file.parent, before)
    assert [event.native_id for event in later if type(event) is Select] == ["drawn"]
    assert [image.data for event in later for image in getattr(event, "images", ())] == [claude_code.PIXEL]
