"""Writes kept copies. A pack is only appended to, and its manifest is replaced last, so a crash loses nothing."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

import orjson
import zstandard
from filelock import FileLock

from reread.model import times
from reread.sources.durable import replace_durably, sync_folder, written_durably
from reread.sources.kept import MANIFEST, Frame, KeptFile, Manifest, name_of, unpacked
from reread.sources.lines import sample_digest
from reread.sources.nodes import DiskNode, Node

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# Agents repeat whole files far apart, so long frames pack a quarter better than short ones.
_FRAME_LOG = 25
_FRAME_BYTES = 1 << _FRAME_LOG
# A last frame smaller than this is packed again with what has been appended.
_SMALL_FRAME_BYTES = 1 << 20
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(
    7, window_log=_FRAME_LOG, enable_ldm=True, write_checksum=True, write_content_size=True
)


class Packer(io.RawIOBase):
    """Packs what is written to it, until `finish`."""

    def __init__(self, pack: Path, out: IO[bytes]) -> None:
        self.pack, self._out = pack, out
        self._compressor = zstandard.ZstdCompressor(compression_params=_PARAMETERS)
        self._waiting = bytearray()
        self._frames: list[Frame] = []

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        self._waiting += data
        if len(self._waiting) >= _FRAME_BYTES:
            self._pack_waiting()
        return len(memoryview(data))

    def finish(self) -> list[Frame]:
        self._pack_waiting()
        self._out.flush()
        frames, self._frames = self._frames, []
        return frames

    def take(self, file: Node, earlier: KeptFile | None) -> tuple[KeptFile, bool]:
        """Copies only what is new. Also says whether all the earlier bytes are still there."""
        stat = file.stat
        if earlier and earlier.stamp == stat.stamp:
            return earlier, True
        has_grown = bool(
            earlier
            and file.can_grow
            and (earlier.identity == stat.identity and earlier.size < stat.size)
            and sample_digest(file, earlier.size) == earlier.digest
        )
        frames = list(earlier.frames) if earlier and has_grown else []
        with file.open() as stream:
            if earlier and has_grown:
                stream.seek(earlier.size)
            if frames and frames[-1][2] < _SMALL_FRAME_BYTES:
                self.write(unpacked(self.pack, frames.pop()))
            shutil.copyfileobj(stream, self, 1 << 20)
        kept = KeptFile(file.location, frames + self.finish(), stat.stamp, stat.identity)
        kept.digest = sample_digest(file, kept.size) if file.can_grow else 0
        return kept, has_grown or earlier is None

    def _pack_waiting(self) -> None:
        if self._waiting:
            packed = self._compressor.compress(self._waiting)
            self._frames.append((self._out.tell(), len(packed), len(self._waiting)))
            self._out.write(packed)
            self._waiting.clear()


class KeptCopies:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = FileLock(folder.with_suffix(".lock"))

    def manifest(self, name: str) -> Manifest | None:
        file = DiskNode(str(self.folder / name / MANIFEST))
        return Manifest.at(file) if file.is_file else None

    @contextmanager
    def packing(self, name: str, earlier: Manifest | None) -> Iterator[Packer]:
        """Nothing that it packs counts until `commit`. If it fails, the space is given back."""
        (self.folder / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        pack = self.folder / name / (earlier.pack if earlier else _new_pack())
        size = pack.stat().st_size if earlier else 0
        try:
            with pack.open("ab") as out:
                yield Packer(pack, out)
                out.flush()
                os.fsync(out.fileno())
        except BaseException:
            with suppress(OSError):
                os.truncate(pack, size) if earlier else self.erase(name)
            raise

    def commit(self, name: str, manifest: Manifest, *, repacks: bool = False) -> None:
        folder = self.folder / name
        used = sum(length for file in manifest.files for _, length, _ in file.frames)
        if repacks or 2 * used < (folder / manifest.pack).stat().st_size:
            manifest = _repacked(manifest, folder, folder)
        _write_manifest(folder, manifest)

    def set_aside(self, name: str, manifest: Manifest) -> None:
        """Saves it as an earlier generation, which nothing changes again. The latest stays as it is."""
        staged, target = (
            self.folder.with_suffix(".part"),
            self.folder / f"{name}-{name_of(manifest.fingerprint)[:12]}",
        )
        if target.exists():
            return
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir(mode=0o700)
        try:
            _write_manifest(staged, _repacked(manifest, self.folder / name, staged))
            staged.rename(target)
            sync_folder(self.folder)
        finally:
            shutil.rmtree(staged, ignore_errors=True)

    def abandon(self, name: str) -> None:
        (self.folder / name).rename(self.folder / f"{name}-{times.now()}")

    @contextmanager
    def readable(self, name: str, manifest: Manifest) -> Iterator[str]:
        """A location at which sources can read a manifest that may not be committed yet."""
        trial = self.folder / name / f"{secrets.token_hex(4)}.{MANIFEST}"
        try:
            trial.write_bytes(orjson.dumps(manifest))
            yield str(trial)
        finally:
            trial.unlink(missing_ok=True)

    def erase(self, name: str) -> None:
        (self.folder / name / MANIFEST).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder / name)

    def erase_all(self) -> None:
        with self.lock:
            for folder in list(self.folder.glob("*")):
                self.erase(folder.name)

    def size(self) -> int:
        size = 0
        for file in self.folder.glob("*/*"):
            with suppress(FileNotFoundError):
                size += file.stat().st_size
        return size


def _new_pack() -> str:
    return f"{secrets.token_hex(4)}.zst"


def _repacked(manifest: Manifest, source: Path, target: Path) -> Manifest:
    pack, files = _new_pack(), []
    try:
        with (source / manifest.pack).open("rb") as old, written_durably(target / pack) as new:
            for file in manifest.files:
                files.append(replace(file, frames=[]))
                for offset, length, size in file.frames:
                    old.seek(offset)
                    files[-1].frames.append((new.tell(), length, size))
                    new.write(old.read(length))
    except OSError:
        (target / pack).unlink(missing_ok=True)
        raise
    return replace(manifest, pack=pack, files=files)


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    with written_durably(folder / "part") as out:
        out.write(orjson.dumps(manifest))
    replace_durably(folder / "part", folder / MANIFEST)
    for file in folder.iterdir():
        if file.name not in (MANIFEST, manifest.pack):
            file.unlink()
