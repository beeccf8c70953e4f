"""Rows about `reread index`, and about how commands scale with the library."""

from statistics import median

from tests.benchmarks.processes import size_of
from tests.benchmarks.table import Failure, Row, against_peer, amount, at_most
from tests.benchmarks.truth import truth_of

_REPEATS = 5


def cold_index(bench):
    for name, factor in (("year", 7), ("tenth", 2)):
        ours, peer = bench.cold_index(name), bench.peer(name)
        measure = f"Cold `reread index` of {name}, kept copies included"
        yield against_peer(measure, ours.seconds, peer and peer.cold_index.seconds, factor, "s")


def index_memory(bench):
    for name in ("year", "giant"):
        run = bench.cold_index(name)
        note = f"in {amount(run.seconds, 's')}, CPU {amount(run.cpu_seconds, 's')}"
        yield at_most(f"Peak memory while indexing {name}", run.peak_bytes, 350, "MB", note)


def library_size(bench):
    ours, peer = size_of(bench.checked_home("year") / "cache"), bench.peer("year")
    yield against_peer("Library on disk, year", ours, peer and peer.library_bytes, 3, "MB")


def growth(bench):
    for measure, seconds_of, limit in (
        ("cold index", lambda name: bench.cold_index(name).seconds, 12),
        ("`show`", lambda name: _command_seconds(bench, name, "show", "{id}"), 1.5),
        (
            "`search --no-refresh`",
            lambda name: _command_seconds(bench, name, "search", "--no-refresh", "{word}"),
            1.5,
        ),
    ):
        whole, tenth = seconds_of("crowd"), seconds_of("crowd-tenth")
        note = f"{amount(whole, 's')} against {amount(tenth, 's')}"
        yield at_most(f"crowd against its tenth: {measure}", whole / tenth, limit, "x", note)


def _command_seconds(bench, name, *arguments):
    """The median time of a command that must print the session whose `id` or planted `word` it is given."""
    times = []
    for session, truth in list(truth_of(bench.corpus(name)).items())[:_REPEATS]:
        words = (each.format(id=session, word=truth["prompt_word"]) for each in arguments)
        run = bench.reread(name, bench.checked_home(name), *words)
        if session not in run.output:
            raise Failure(f"`reread {arguments[0]}` did not print {session}.")
        times.append(run.seconds)
    return median(times)


ROWS = (
    Row("cold-index", ("year", "tenth"), cold_index),
    Row("index-memory", ("year", "giant"), index_memory),
    Row("library-size", ("year",), library_size),
    Row("growth", ("crowd", "crowd-tenth"), growth),
)
