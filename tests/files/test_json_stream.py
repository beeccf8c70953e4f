import json
import tracemalloc
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.files import json_stream
from reread.files.json_stream import CutShort, JsonStream
from reread.files.nodes import DiskNode
from reread.model import limits

awkward_text = st.text('a"\\[]{},:\n é\u2028🌱', max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | awkward_text,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(awkward_text, inner, max_size=4),
    max_leaves=12,
)


def stream_of(folder, data):
    (folder / "data.json").write_bytes(data)
    return JsonStream(DiskNode(str(folder / "data.json")))


def parts_of(folder, data):
    with stream_of(folder, data) as stream:
        return [stream.take() for _ in stream.items()]


@given(st.lists(values, max_size=6), st.integers(1, 9), st.sampled_from([None, 1]), st.booleans())
def test_any_chunking_gives_each_value_and_its_bytes(tmp_path, items, chunk, indent, marked):
    data = json.dumps(items, indent=indent, ensure_ascii=False).encode("utf-8-sig" if marked else "utf-8")
    with mock.patch.object(json_stream, "CHUNK_BYTES", chunk):
        parts = parts_of(tmp_path, data)
    assert [(part.value, part.damage) for part in parts] == [(item, None) for item in items]
    assert [json.loads(data[p.raw.start : p.raw.start + p.raw.length]) for p in parts] == items


@pytest.mark.parametrize("chunk", [3, 1 << 18])
def test_a_cut_at_any_byte_gives_the_whole_elements_and_then_says_so(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(json_stream, "CHUNK_BYTES", chunk)
    data = b'{"rows": [{"a": "\\"]"}, [2]], "id": 7}'
    for length in range(1, len(data)):
        rows = []
        with stream_of(tmp_path, data[:length]) as stream, pytest.raises(CutShort):
            rows.extend(part.value for _, part in stream.read_object({}, ["rows"], needs=["id"]))
        assert rows == [{"a": '"]'}, [2]][: (length > data.index(b"}")) + (length > data.index(b"]]"))]


def test_objects_on_lines_of_their_own_read_like_any_other(tmp_path):
    deep = b'{"a":' * 201 + b"1" + b"}" * 201
    data = b'[\n{"a": 1},\r\n{"b": 2}, {"c": 3},\n{"d":\n4},\n{oops},\n' + deep + b',\n{"e": 5}]\n'
    assert [part.damage or part.data for part in parts_of(tmp_path, data)] == [
        *(b'{"a": 1}', b'{"b": 2}', b'{"c": 3}', b'{"d":\n4}'),
        *("it is not valid JSON", limits.NESTED_TOO_DEEPLY, b'{"e": 5}'),
    ]


def test_needed_fields_are_known_before_the_first_element(tmp_path):
    fields = {}
    with stream_of(tmp_path, b'{"rows": [1, 2], "id": "late"}') as stream:
        seen = [(fields["id"], part.value) for _, part in stream.read_object(fields, ["rows"], needs=["id"])]
    assert seen == [("late", 1), ("late", 2)]


def test_damage_stays_in_its_element(tmp_path):
    deep = b"[" * 201 + b"]" * 201
    data = b'["cut \\ud83d", "bad \xff",\n{"a": "lost quote\n},\n{oops}, ' + deep + b", 1e999, 5]"
    assert [part.damage or part.value for part in parts_of(tmp_path, data)] == [
        "cut \ufffd",
        "bad \ufffd",
        "it is not valid JSON",
        "it is not valid JSON",
        limits.NESTED_TOO_DEEPLY,
        None,
        5,
    ]


def test_an_element_past_the_size_limit_is_refused_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1 << 20)
    data = b'[{"text": "' + b"x" * (16 << 20) + b'"}, 5]'
    tracemalloc.start()
    parts = parts_of(tmp_path, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [part.damage or part.value for part in parts] == [limits.RECORD_TOO_LARGE, 5]
    assert peak < 4 << 20
