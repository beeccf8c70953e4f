"""A script or a spreadsheet that passes a file on may spell its numbers another way."""

import json

import pytest

from tests.builders import chatgpt, neverwrite, openclaw, opencode

AT = "2026-05-28T20:26:40Z"


@pytest.mark.parametrize("count", [12, 12.0, "12"])
@pytest.mark.parametrize("cost", [0.25, "0.25"])
def test_counts_and_costs(read, tmp_path, count, cost):
    chat = (
        openclaw.Session("chat").user("Hi").assistant("Yes", usage={"input": count, "cost": {"total": cost}})
    )
    (tmp_path / "chat.jsonl").write_bytes(chat.data)
    opencode.Session("chat").user("Hi").assistant("Yes", tokens={"input": count}, cost=cost).write(tmp_path)
    figures = [(each["usage"]["input_tokens"], each["usage"]["cost_usd"]) for each in read(tmp_path)]
    assert json.dumps(figures) == "[[12, 0.25], [12, 0.25]]"


@pytest.mark.parametrize(
    ("count", "cost"), [(1.5, "NaN"), (-1.0, -1), (1e30, 1e308), (True, True), ("a", "a")]
)
def test_what_is_no_count_or_cost_stays_unknown(read, tmp_path, count, cost):
    usage = {"input": count, "output": 1, "cost": {"total": cost}}
    (tmp_path / "chat.jsonl").write_bytes(
        openclaw.Session("chat").user("Hi").assistant("Yes", usage=usage).data
    )
    (found,) = read(tmp_path)
    assert [found["usage"][name] for name in ("input_tokens", "output_tokens", "cost_usd")] == [None, 1, None]


@pytest.mark.parametrize("at", [1_780_000_000, 1_780_000_000_000, 1.78e12, "1780000000.0", "1780000000000"])
def test_times_in_seconds_or_milliseconds(read, tmp_path, at):
    chat = chatgpt.Chat().user("u1", "Hi")
    chat.mapping["u1"]["message"]["create_time"] = at
    chatgpt.write_export(tmp_path, chat)
    neverwrite.save_legacy(
        neverwrite.sessions_of(tmp_path), "old", [neverwrite.prompt("u1", "Hi", timestamp=at)]
    )
    assert [each["entries"][0]["at"] for each in read(tmp_path)] == [AT, AT]
