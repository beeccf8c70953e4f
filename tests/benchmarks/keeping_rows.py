"""Rows about kept copies."""

import shutil

from tests.benchmarks.table import Failure, Result, Row, amount, at_most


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


def keeping_time(bench):
    whole, tenth = (_copying_seconds(bench, name) for name in ("crowd", "crowd-tenth"))
    note = f"{amount(whole, 's')} against {amount(tenth, 's')}"
    yield at_most(
        "crowd against its tenth: CPU of `keep --now` with no copies yet", whole / tenth, 12, "x", note
    )


def _copying_seconds(bench, name):
    home = bench.checked_home(name)
    shutil.rmtree(home / "data/kept")
    (home / "data/kept.sqlite").unlink()
    seconds = bench.reread(name, home, "keep", "--now").cpu_seconds
    if len([*home.glob("data/kept/*.kept")]) != len([*bench.corpus(name).rglob("*.jsonl")]):
        raise Failure(f"Not all of {name} was kept.")
    return seconds


ROWS = (
    Row("kept-size", ("year", "crowd"), kept_size),
    Row("keeping", ("crowd", "crowd-tenth"), keeping_time),
)
