"""Counts Claude Code's tokens: those of its replies, and those of requests that it logs only in a total."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reread.model.entries import Json
from reread.model.json_values import as_count, as_list, as_object, as_text
from reread.model.usage import Usage, UsageCall

_TOTAL_FIELDS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# A reply's own figures leave out the steps of these types.
_SEPARATE_STEPS = ("advisor_message", "compaction")


def calls_of(reply_id: str, model: str | None, at: int | None, usage: dict[str, Json]) -> list[UsageCall]:
    calls = [_call(reply_id, model, at, usage)]
    for index, step in enumerate(as_list(usage.get("iterations"))):
        if as_object(step).get("type") in _SEPARATE_STEPS:
            calls.append(_call(f"{reply_id}#{index}", as_text(step.get("model")) or model, at, step))
    return calls


def _call(call_id: str, model: str | None, at: int | None, figures: dict[str, Json]) -> UsageCall:
    usage = Usage(
        as_count(figures.get("input_tokens")),
        as_count(figures.get("output_tokens")),
        as_count(figures.get("cache_read_input_tokens")),
        as_count(figures.get("cache_creation_input_tokens")),
    )
    call = UsageCall(call_id, model, at, usage)
    if written := figures.get("cache_creation"):
        call.cache_write_1h_tokens = as_count(as_object(written).get("ephemeral_1h_input_tokens")) or None
    if tools := figures.get("server_tool_use"):
        call.web_searches = as_count(as_object(tools).get("web_search_requests")) or None
    call.is_fast = figures.get("speed") == "fast"
    return call


@dataclass(slots=True)
class RunningTotals:
    """Finds what compaction, titles and the like used, from the totals that a session writes when it ends."""

    # The last `cost-state` line: the start that it counts from, and its figures by model.
    started: int | None = None
    stated: dict[str, list[int]] = field(default_factory=dict)
    # The figures of the replies since, by model; and those of the latest reply, which its next line replaces.
    logged: dict[str, list[int]] = field(default_factory=dict)
    reply_id: str = ""
    reply: list[tuple[str, list[int]]] = field(default_factory=list)
    # Set when the next total also covers replies in another file: a subagent's, or the original's of a fork.
    covers_other_files: bool = False
    last_at: int | None = None

    def add_reply(self, calls: list[UsageCall]) -> None:
        if calls[0].id != self.reply_id:
            self._settle_reply()
        self.reply_id, self.last_at = calls[0].id, calls[0].at
        self.reply = [(call.model or "", _figures(call.usage)) for call in calls]

    def unlogged(self, line: dict[str, Json]) -> Iterator[UsageCall]:
        """Gives what the total has grown by, less the replies that account for it."""
        self._settle_reply()
        started = as_count(line.get("startTime"))
        before, logged = self.stated if started == self.started else {}, self.logged
        self.started, self.stated, self.logged = started, {}, {}
        for model, figures in as_object(line.get("modelUsage")).items():
            # A context size in brackets is no part of the name that replies give.
            name = model.partition("[")[0]
            _add(self.stated, name, [as_count(as_object(figures).get(each)) or 0 for each in _TOTAL_FIELDS])
        # A gateway may answer under another name than the one that the total uses.
        is_comparable = not self.covers_other_files and logged.keys() <= self.stated.keys()
        self.covers_other_files = False
        for model, total in self.stated.items() if is_comparable else ():
            known = zip(total, before.get(model, [0] * 4), logged.get(model, [0] * 4), strict=True)
            rest = [now - earlier - replied for now, earlier, replied in known]
            if any(rest) and min(rest) >= 0:
                usage = Usage(rest[0], rest[1], rest[2], rest[3])
                yield UsageCall(f"total-{started}-{model}-{sum(total)}", model, self.last_at, usage)

    def _settle_reply(self) -> None:
        for model, figures in self.reply:
            _add(self.logged, model, figures)
        self.reply = []


def _figures(usage: Usage) -> list[int]:
    counts = usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    return [count or 0 for count in counts]


def _add(totals: dict[str, list[int]], model: str, figures: list[int]) -> None:
    totals[model] = [*map(int.__add__, totals[model], figures)] if model in totals else figures
