"""Counts Claude Code's tokens: those of its replies, and those of requests that it logs only in a total."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from reread.model.entries import Json
from reread.model.json_values import as_count, as_list, as_object, as_text, dig
from reread.model.usage import Usage, UsageCall
from reread.sources.common.records import EntryMaker

_TOTAL_FIELDS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
# A reply's own figures leave out the steps of these types.
_SEPARATE_STEPS = ("advisor_message", "compaction")
_counts_of = attrgetter("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def _add(totals: dict[str, list[int]], model: str, figures: Iterable[int | None]) -> None:
    sums = totals.setdefault(model, [0, 0, 0, 0])
    for index, figure in enumerate(figures):
        sums[index] += figure or 0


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
    # The figures of the replies since, by model; and the latest reply's requests, which its next line replaces.
    logged: dict[str, list[int]] = field(default_factory=dict)
    reply: list[UsageCall] = field(default_factory=list)
    # Set when the next total also covers replies in another file: a subagent's, or the original's of a fork.
    covers_other_files: bool = False
    last_at: int | None = None

    def calls_of(self, reply_id: str, make: EntryMaker, usage: dict[str, Json]) -> list[UsageCall]:
        """Returns the requests behind a reply. Each of its blocks has a line that states them again."""
        self.last_at = make.at
        if self.reply and self.reply[0].id != reply_id:
            self._settle_reply()
        self.reply = [_call(reply_id, make.model, make.at, usage)]
        for index, step in enumerate(as_list(usage.get("iterations"))):
            if dig(step, "type") in _SEPARATE_STEPS:
                model = as_text(step.get("model")) or make.model
                self.reply.append(_call(f"{reply_id}#{index}", model, make.at, step))
        return self.reply

    def unlogged(self, line: dict[str, Json]) -> Iterator[UsageCall]:
        """Gives what the total has grown by, less the replies that account for it."""
        self._settle_reply()
        started = as_count(line.get("startTime"))
        before, logged = self.stated if started == self.started else {}, self.logged
        self.started, self.stated, self.logged = started, {}, {}
        for model, figures in as_object(line.get("modelUsage")).items():
            # A context size in brackets is no part of the name that replies give.
            name = model.partition("[")[0]
            _add(self.stated, name, [as_count(dig(figures, each)) for each in _TOTAL_FIELDS])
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
        for call in self.reply:
            _add(self.logged, call.model or "", _counts_of(call.usage))
        self.reply = []
