import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from tests.builders.openclaw import Session, call, lines, packed, said


def notices(conversation):
    return [entry for entry in conversation["entries"] if entry.get("tone") == "unreadable"]


def test_odd_characters(agent, only):
    data = Session("s").user("a\u2028b\x85c").user("CUT").data.replace(b"CUT", b"cut \\ud83d")
    agent.write("s.jsonl", data)
    assert said(only()) == ["a\u2028b\x85c", "cut \ufffd"]


@pytest.mark.parametrize("line", [0, 2])
@pytest.mark.parametrize("damage", [b"not json\n", b"\0" * 40, b'{"type":"message","id":"x","mess', b"[1]\n"])
def test_damage_costs_one_notice(agent, only, damage, line):
    records = Session("s").turn("a", "b").records
    agent.write("s.jsonl", lines(records[:line]) + damage + lines(records[line:]))
    conversation = only()
    (notice,) = notices(conversation)
    assert notice["text"].startswith(f"Line {line + 1} of s.jsonl")
    assert [words for words in said(conversation) if words != notice["text"]] == ["a", "b"]


def test_half_a_last_line_is_damage_only_in_an_archive(agent, only):
    session = Session("s").turn("a", "b")
    live = agent.write("s.jsonl", session.data[:-9])
    assert said(only()) == ["a"]
    live.rename(live.with_name(session.archive_name()))
    assert len(notices(only())) == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"message": "MARK"},
        {"message": {"role": "user", "content": {"MARK": 1}}},
        {"message": {"role": "user", "content": [{"type": "text", "text": ["MARK"]}]}},
    ],
)
def test_a_wrong_shape_keeps_its_raw_record(only, fields):
    conversation = only(Session("s").user("a").add("message", **fields).assistant("b"))
    (notice,) = notices(conversation)
    assert "MARK" in notice["record"]
    assert said(conversation) == ["a", notice["text"], "b"]


def test_nesting_past_the_limit(agent, only):
    data = Session("s").user("a").assistant(call("c", deep="DEEP")).user("b").data
    agent.write("s.jsonl", data.replace(b'"DEEP"', b"[" * 300 + b"]" * 300))
    first, notice, last = said(only())
    assert (first, last) == ("a", "b")
    assert "200 levels" in notice


def bomb():
    return zstandard.compress(b"\n" * (64 << 20)) * 17


@pytest.mark.parametrize(
    ("make", "reason"), [(bomb, "1,000 times"), (lambda: packed(b"")[:4] + b"?" * 40, "damaged")]
)
def test_a_bad_archive_costs_one_notice(agent, only, make, reason):
    old = Session("s")
    agent.write(old.archive_name() + ".zst", make())
    notice, *rest = said(only(Session("s", hour=1).user("a")))
    assert reason in notice
    assert rest == ["session-reset", "a"]


def paths_in(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for name, child in children:
        yield (*path, name)
        yield from paths_in(child, (*path, name))


@given(st.data())
def test_any_field_may_have_any_type(agent, only, data):
    session = Session("s").user("a").assistant("x", call("c", "edit", path="p", oldText="1", newText="2"))
    session.result("c", "ok", details={"diff": "+1 2"}).add("compaction", summary="s").add(
        "reset", reason="new"
    )
    for *parents, name in data.draw(st.lists(st.sampled_from(list(paths_in(session.records))), max_size=4)):
        holder = session.records
        for step in parents:
            holder = holder[step] if (step,) in paths_in(holder) else None
        if (name,) in paths_in(holder) and parents:
            holder[name] = data.draw(st.sampled_from([None, 7, True, "", [], {}, [{}], -1.5]))
    assert said(only(session.user("last")))[-1] == "last"
