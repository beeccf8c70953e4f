"""Opens the search index's folder, and records the last page that it holds."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
import tantivy

from reread.features.search.documents import ANALYZER, schema
from reread.features.search.words import analyzer
from reread.library.database import Database
from reread.model.errors import LibraryDamaged, RereadError

_RECORD = "followed.json"


class IndexDamaged(LibraryDamaged):
    def __init__(self, cause: BaseException | str) -> None:
        super().__init__(f"The search index is damaged: {cause}.")


@contextmanager
def errors_explained() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if "No space left" in str(error):
            raise RereadError("The search index cannot be written: the disk is full.") from error
        raise IndexDamaged(error) from error
    except BaseException as error:
        # A Rust panic has no class that can be imported.
        if type(error).__name__ == "PanicException":
            raise IndexDamaged(error) from error
        raise


class IndexStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._folder = database.search_folder

    def record(self) -> bytes:
        """Returns the raw progress record, which changes with every batch."""
        try:
            return (self._folder / _RECORD).read_bytes()
        except FileNotFoundError:
            return b""

    def last_indexed_page(self) -> int:
        """Returns the last page that the index holds, or 0 if it cannot be trusted and must be rebuilt."""
        try:
            record = orjson.loads(self.record())
            stamps = self._stamps()
            is_intact = all(stamps.get(name, stamp) == stamp for name, stamp in record["files"].items())
            is_ours = record["generation"] == self._database.fact("generation")
            return int(record["page"]) if is_intact and is_ours else 0
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return 0

    def set_last_indexed_page(self, page: int) -> None:
        record = {"generation": self._database.fact("generation"), "page": page, "files": self._stamps()}
        staged = self._folder / "followed.new"
        staged.write_bytes(orjson.dumps(record))
        staged.replace(self._folder / _RECORD)

    def open(self) -> tantivy.Index:
        with errors_explained():
            return _ready(tantivy.Index.open(str(self._folder)))

    def create(self) -> tantivy.Index:
        shutil.rmtree(self._folder, ignore_errors=True)
        # Windows cannot remove the segments that another reader has mapped. No index lists them any more.
        self._folder.mkdir(exist_ok=True)
        with errors_explained():
            return _ready(tantivy.Index(schema(), str(self._folder)))

    def _stamps(self) -> dict[str, str]:
        """Returns each segment file's size and time. These files never change, so a change means damage."""
        stamps = {}
        for file in self._folder.iterdir():
            if _is_of_segment(file):
                with suppress(FileNotFoundError):
                    status = file.stat()
                    stamps[file.name] = f"{status.st_size}:{status.st_mtime_ns}"
        return stamps


def _is_of_segment(file: Path) -> bool:
    return not file.name.startswith((".", "meta.", "followed."))


def _ready(index: tantivy.Index) -> tantivy.Index:
    index.config_reader("manual")
    index.register_tokenizer(ANALYZER, analyzer())
    return index
