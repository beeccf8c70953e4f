"""Rows about searching in a running process. The peer's times include a loopback request."""

import time
from statistics import median

from tests.benchmarks.peer import DIALOGUE, TOOL_OUTPUT
from tests.benchmarks.table import Failure, Row, against_peer
from tests.benchmarks.truth import history_in, truth_of

_SNIPPETS, _REPEATS = 20, 9


def search(bench, corpus="year"):
    # Each rare word is asked once, so that neither side can answer from memory of it.
    sessions = list(truth_of(bench.corpus(corpus)).items())[-_REPEATS:]
    in_prompts, in_output = (
        [(truth[name], session) for session, truth in sessions] for name in ("prompt_word", "output_word")
    )
    peer = bench.peer(corpus)
    with history_in(bench.checked_home(corpus)) as history:
        snapshot = history.snapshot()
        for name, asked, route, factor in (
            ("rare word", in_prompts, DIALOGUE, 2),
            ("`the`", [("the", None)] * _REPEATS, DIALOGUE, 50),
            ("word in tool output", in_output, TOOL_OUTPUT, 50),
        ):
            ours = median(_our_seconds(history, snapshot, *each) for each in asked)
            theirs = peer and median(_peer_seconds(peer, route, asked))
            yield against_peer(f"Search of {corpus} with 20 snippets: {name}", ours, theirs, factor, "ms")


def _our_seconds(history, snapshot, word, session):
    """`session` is the only one that has the word, or None if all have."""
    started = time.monotonic()
    hits = history.search(snapshot, word, _SNIPPETS).hits
    seconds = time.monotonic() - started
    found = [hit.conversation.copy.native_id for hit in hits if hit.snippet.marks]
    if (found != [session]) if session else (len(found) != _SNIPPETS):
        raise Failure(f"A search for {word} gave marked snippets from {found}.")
    return seconds


def _peer_seconds(peer, route, asked):
    answers = peer.search(*(route + word for word, _ in asked))
    for (word, session), answer in zip(asked, answers, strict=True):
        if (session or '"snippet"') not in answer["body"]:
            raise Failure(f"The peer did not find {word}.")
        yield answer["seconds"]


ROWS = (Row("search", ("year",), search),)
