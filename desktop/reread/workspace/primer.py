"""The zstd dictionary that kept copies share, since conversations read the same files again and again.

It is made of scraps of some of them, its donors, so it has to go when one of those is forgotten.
"""

import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import orjson
import zstandard

from reread.sources.durable import folder_made_durably, written_durably
from reread.sources.kept import PRIMER, Manifest, load_primer, name_of, primer_files, unpacked
from reread.sources.nodes import Unreadable
from reread.workspace.packer import PARAMETERS

DONOR_COUNT = 100
_DONORS = "donors.json"
_BYTES, _BYTES_PER_DONOR, _SAMPLE_BYTES, _SCRAP_BYTES = 4 << 20, 400_000, 16 << 10, 3000
# With less to learn from, there is too little to save.
_LEAST_TRAINING_BYTES = 2 * _BYTES


class Primer:
    def __init__(self, kept: Path) -> None:
        self._folder, self._staged = kept / PRIMER, kept.with_suffix(".primer")

    def exists(self) -> bool:
        return self._folder.exists()

    def dictionary(self) -> zstandard.ZstdCompressionDict | None:
        """None also if it is damaged, and then new copies stand alone."""
        for file in self._folder.glob("*.zst"):
            with suppress(Unreadable, ValueError):
                return _for_packing(self._folder, int(file.name.partition(".")[0]))
        return None

    def train(self, donors: Iterable[tuple[Path, Manifest]]) -> None:
        """Each donor is a copy's folder and manifest."""
        samples: list[bytes | bytearray | memoryview] = []
        names: set[str] = set()
        for folder, manifest in donors:
            for frame in manifest.files[0].frames[:1]:
                with suppress(Unreadable, FileNotFoundError):
                    data = unpacked(folder / manifest.pack, frame)[:_BYTES_PER_DONOR]
                    samples += (data[at : at + _SAMPLE_BYTES] for at in range(0, len(data), _SAMPLE_BYTES))
                    names.update(map(name_of, _names_in(manifest)))
        if sum(map(len, samples)) >= _LEAST_TRAINING_BYTES:
            with suppress(zstandard.ZstdError):
                self._save(zstandard.train_dictionary(_BYTES, samples, k=_SCRAP_BYTES, d=8), names)

    def may_hold(self, names: Collection[str]) -> bool:
        """Scraps of a conversation with one of these native ids or aliases."""
        try:
            return not set(orjson.loads((self._folder / _DONORS).read_bytes())).isdisjoint(
                map(name_of, names)
            )
        except (OSError, ValueError, TypeError):
            return self.exists()

    def erase(self) -> None:
        """Once no copy needs it."""
        shutil.rmtree(self._folder)
        for cached in (load_primer, _for_packing):
            cached.cache_clear()

    def erase_unfinished(self) -> None:
        """A crash may have left one, with scraps of any conversation."""
        shutil.rmtree(self._staged, ignore_errors=True)

    def _save(self, primer: zstandard.ZstdCompressionDict, donors: set[str]) -> None:
        data = zstandard.ZstdCompressor(compression_params=PARAMETERS).compress(primer.as_bytes())
        files = dict.fromkeys(primer_files(self._staged, primer.dict_id()), data)
        files[self._staged / _DONORS] = orjson.dumps(sorted(donors))
        with folder_made_durably(self._staged, self._folder):
            for file, content in files.items():
                with written_durably(file) as out:
                    out.write(content)


@lru_cache(maxsize=1)
def _for_packing(folder: Path, number: int) -> zstandard.ZstdCompressionDict:
    primer = load_primer(folder, number)
    primer.precompute_compress(compression_params=PARAMETERS)
    return primer


def _names_in(manifest: Manifest) -> Iterable[str]:
    for native_id, form in manifest.conversations.items():
        yield native_id
        yield from (alias.partition(":")[2] for alias in form["aliases"])
