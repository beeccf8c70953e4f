"""Rows about `reread index`."""

from statistics import median

from tests.benchmarks.processes import size_of
from tests.benchmarks.table import Row, against_peer, amount, at_most

_RESCANS = 3


def browsable(bench):
    cold = bench.cold_index("year")
    seconds, floor = cold.browsable_seconds, cold.floor_seconds
    note = (
        f"{amount(seconds, 's')}, CPU {amount(cold.browsable_cpu_seconds, 's')}, floor {amount(floor, 's')}"
    )
    yield at_most("year, cold: all browsable, against the floor", seconds / floor, 4, "x", note)


def searchable(bench):
    ours, peer = bench.cold_index("year").whole.seconds, bench.peer("year")
    yield against_peer("year, cold: all searchable", ours, peer and peer.cold_index.seconds, 10, "s")


def index_memory(bench):
    for name in ("year", "giant"):
        run = bench.cold_index(name).whole
        note = f"in {amount(run.seconds, 's')}"
        yield at_most(f"Peak memory while indexing {name}", run.peak_bytes, 350, "MB", note)


def library_size(bench):
    ours, peer = size_of(bench.checked_home("year") / "cache"), bench.peer("year")
    yield against_peer("Library on disk, year", ours, peer and peer.library_bytes, 3, "MB")


def rescan(bench):
    home, peer = bench.checked_home("year"), bench.peer("year")
    ours = median(bench.reread("year", home, "index").seconds for _ in range(_RESCANS))
    theirs = peer and median(peer.sync().seconds for _ in range(_RESCANS))
    yield against_peer("Rescan of year with nothing changed, whole command", ours, theirs, 5, "s")


def growth(bench):
    year, tenth = bench.cold_index("year").whole, bench.cold_index("tenth").whole
    yield at_most("year against tenth: cold index time", year.seconds / tenth.seconds, 12, "x")
    yield at_most("year against tenth: peak memory", year.peak_bytes / tenth.peak_bytes, 2, "x")


ROWS = (
    Row("browsable", ("year",), browsable),
    Row("searchable", ("year",), searchable),
    Row("index-memory", ("year", "giant"), index_memory),
    Row("library-size", ("year",), library_size),
    Row("rescan", ("year",), rescan),
    Row("growth", ("year", "tenth"), growth),
)
