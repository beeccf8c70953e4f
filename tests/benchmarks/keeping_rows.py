"""Rows about kept copies."""

from tests.benchmarks.table import Result, Row, amount


def blocks_of(*paths):
    """The bytes that files and folders take on disk."""
    return sum(512 * each.stat().st_blocks for path in paths for each in (path, *path.rglob("*")))


def kept_size(bench):
    for name, limit, target in (
        ("year", 0.2, "0.2 of the originals"),
        ("crowd", 1, "no more than the originals"),
    ):
        data = bench.checked_home(name) / "data"
        kept, source = (
            blocks_of(data / "kept", data / "kept.sqlite"),
            blocks_of(bench.corpus(name) / "projects"),
        )
        result = f"{amount(kept, 'MB')} ({kept / source:.3f} of the originals)"
        yield Result(f"Kept copies of {name}, in disk blocks", result, target, kept <= limit * source)


ROWS = (Row("kept-size", ("year", "crowd"), kept_size),)
