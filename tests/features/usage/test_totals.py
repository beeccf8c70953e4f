import shutil
from datetime import UTC, datetime

import genai_prices
import pytest

from reread.features.usage.prices import estimate
from reread.model.usage import Usage, UsageCall
from tests.builders import openclaw
from tests.builders.claude_code import Session

AT = datetime(2026, 3, 2, 9, tzinfo=UTC)


@pytest.mark.parametrize("model", ["claude-sonnet-4-5-20250929", "gpt-5", "gemini-2.5-pro", "gpt-4o"])
@pytest.mark.parametrize("cached", [0, 199_000, 199_001, 600_000])
def test_an_estimate_is_what_the_price_library_gives(model, cached):
    theirs = genai_prices.Usage(input_tokens=1000 + cached, output_tokens=500, cache_read_tokens=cached)
    wanted = genai_prices.calc_price(theirs, model, genai_request_timestamp=AT).total_price
    call = UsageCall("c", model, int(AT.timestamp() * 1000), Usage(1000, 500, cached))
    assert estimate(call) == pytest.approx(float(wanted))


def test_an_unknown_model_or_a_partial_count_has_no_estimate():
    assert estimate(UsageCall("c", "home-made", None, Usage(1, 1))) is None
    assert estimate(UsageCall("c", None, None, Usage(1, 1))) is None
    assert estimate(UsageCall("c", "gpt-5", None, Usage(None, 1))) is None


def test_each_call_counts_once_and_unknown_is_never_zero(cli, tmp_path):
    trunk = Session("trunk")
    trunk.prompt("One")
    trunk.reply("Streamed", tokens=9, message_id="m1", model="claude-sonnet-4-5")
    trunk.reply("twice", tokens=159, message_id="m1", model="claude-sonnet-4-5")
    trunk.tool("Bash", "No", is_error=True, command="make")
    resumed = trunk.copied_as("resumed")
    resumed.turn("Two", "2")
    for session in (trunk, resumed):
        session.write(tmp_path / "mine")
    openclaw.Agent(tmp_path / "mine/state").live(openclaw.Session("sow").turn("Beans?", "May"))
    theirs = Session("theirs")
    theirs.turn("Not", "mine")
    cli("index", "--received", theirs.write(tmp_path / "theirs"))
    cli("index", tmp_path / "mine", shutil.copytree(tmp_path / "mine", tmp_path / "again"))
    cli("export", "--source", "openclaw", "-o", tmp_path / "mine/export.json")

    report = cli("usage", "--json", "--by", "model")
    rows = {
        row["model"]: (row["output_tokens"], row["cost_usd"], row["cost_is_estimate"])
        for row in report["rows"]
    }
    assert rows == {
        "claude-sonnet-4-5": (159, pytest.approx((3 * 3 + 159 * 15) / 1e6), True),
        "claude-test": (20, None, False),
        "demo-model": (5, 0.25, False),
    }
    total = report["total"]
    assert (total["output_tokens"], total["calls"], total["cost_usd"], total["unpriced_calls"]) == (
        184,
        4,
        None,
        2,
    )
    assert report["tools"] == [{"name": "Bash", "calls": 1, "failures": 1}]
    assert "unknown" in cli("usage", "--by", "source").stdout


@pytest.mark.parametrize(
    ("model", "details", "dollars"),
    [
        ("claude-opus-4-6", {}, 0.625),
        ("claude-opus-4-6", {"cache_write_1h_tokens": 100_000}, 1.0),
        ("claude-opus-4-6", {"web_searches": 3}, 0.655),
        ("claude-opus-4-6", {"is_fast": True}, 3.75),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", {}, 1.875),
        ("claude-sonnet-4-6", {"is_fast": True}, None),
        ("deepseek/deepseek-r1:free", {}, None),
        ("deepseek-r1:8b", {}, None),
    ],
)
def test_an_estimate_follows_what_changes_the_price(model, details, dollars):
    call = UsageCall("c", model, 1_780_000_000_000, Usage(0, 0, 0, 100_000), **details)
    assert estimate(call) == pytest.approx(dollars)


def test_one_hour_cache_writes_keep_their_price_through_an_export(cli, tmp_path):
    chat = Session()
    figures = {
        "cache_creation_input_tokens": 100_000,
        "cache_creation": {"ephemeral_1h_input_tokens": 100_000},
    }
    chat.reply("Hi", model="claude-opus-4-6")["message"]["usage"] = {
        "input_tokens": 0,
        "output_tokens": 0,
    } | figures
    cli("export", chat.write(tmp_path), "-o", tmp_path / "out.json")
    cli("index", tmp_path / "out.json")
    assert cli("usage", "--json")["total"]["cost_usd"] == 1.0
