"""Rows about exports and kept copies."""

from tests.benchmarks.processes import size_of
from tests.benchmarks.table import Result, Row, amount, at_most
from tests.benchmarks.truth import check_export


def export(bench):
    home = bench.checked_home("giant")
    for words, flags, limit in (("as JSON", (), 3), ("with redaction", ("--redact",), 12)):
        floor = bench.floor_seconds("giant")
        run = bench.reread("giant", home, "export", "--all", *flags, "-o", str(home / "out.json"))
        floor = min(floor, bench.floor_seconds("giant"))
        check_export(home / "out.json", bench.corpus("giant"))
        (home / "out.json").unlink()
        note = f"{amount(run.seconds, 's')}, {amount(run.peak_bytes, 'MB')}, floor {amount(floor, 's')}"
        yield at_most(f"Export giant {words}, against the floor", run.seconds / floor, limit, "x", note)


def kept_size(bench):
    kept, source = (
        size_of(bench.checked_home("year") / "data/kept"),
        size_of(bench.corpus("year") / "projects"),
    )
    result = f"{amount(kept, 'MB')} (1/{source / kept:.2f} of the source)"
    yield Result("Kept copies of year", result, "1/6 of the source", 6 * kept <= source)


ROWS = (Row("export", ("giant",), export), Row("kept-size", ("year",), kept_size))
