"""Rows about exports."""

from operator import itemgetter

from tests.benchmarks.table import Row, amount, at_most
from tests.benchmarks.truth import check_export


def export(bench):
    for words, flags, limit, count in (("as JSON", (), 3, 3), ("with redaction", ("--redact",), 20, 1)):
        rounds = sorted((_export_once(bench, flags) for _ in range(count)), key=itemgetter(0))
        ratio, run, floor = rounds[count // 2]
        note = (
            f"median of {count}, slowest {amount(rounds[-1][0], 'x')}; "
            f"{amount(run.seconds, 's')}, {amount(run.peak_bytes, 'MB')}, floor {amount(floor, 's')}"
        )
        yield at_most(f"Export giant {words}, against the floor", ratio, limit, "x", note)


def _export_once(bench, flags):
    home, floor = bench.checked_home("giant"), bench.floor_seconds("giant")
    run = bench.reread("giant", home, "export", "--all", *flags, "-o", str(home / "out.json"))
    floor = min(floor, bench.floor_seconds("giant"))
    check_export(home / "out.json", bench.corpus("giant"))
    (home / "out.json").unlink()
    return run.seconds / floor, run, floor


ROWS = (Row("export", ("giant",), export),)
