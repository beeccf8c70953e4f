"""Writes kept copies. A pack is only appended to, and its manifest is replaced last, so a crash loses nothing."""

import os
import secrets
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import orjson
import zstandard
from filelock import FileLock

from reread.model import times
from reread.model.errors import RereadError
from reread.sources.durable import folder_made_durably, replace_durably, sync_file, written_durably
from reread.sources.kept import MANIFEST, Frame, Manifest, TooNew, name_of, packed, primer_of, unpacked
from reread.sources.nodes import DiskNode, Unreadable
from reread.workspace.packer import PARAMETERS, Packer
from reread.workspace.primer import DONOR_COUNT, Primer

_FRAME_HEADER_BYTES = 18


class KeptCopies:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = FileLock(folder.with_suffix(".lock"))
        self._primer = Primer(folder)

    def manifest(self, name: str) -> Manifest | None:
        file = DiskNode(str(self.folder / name / MANIFEST))
        return Manifest.at(file) if file.is_file else None

    def has_its_parts(self, name: str, manifest: Manifest) -> bool:
        """Its pack, and the primer if it needs one."""
        pack = self.folder / name / manifest.pack
        try:
            for file in manifest.files:
                for offset, _, _ in file.frames:
                    primer_of(pack, packed(pack, (offset, _FRAME_HEADER_BYTES, 0)))
        except (FileNotFoundError, Unreadable):
            return False
        return pack.is_file()

    @contextmanager
    def packing(self, name: str, earlier: Manifest | None) -> Iterator[Packer]:
        """Nothing that it packs counts until `commit`. If it fails, the space is given back."""
        (self.folder / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (earlier or self._primer.exists()) and len(self._names()) % DONOR_COUNT == 0:
            self._primer.train(islice(self._sound_copies(), DONOR_COUNT))
        pack = self.folder / name / (earlier.pack if earlier else _new_pack())
        size = pack.stat().st_size if earlier else 0
        try:
            with pack.open("ab") as out:
                yield Packer(pack, out, self._primer.dictionary())
                out.flush()
                sync_file(out.fileno())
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
        with folder_made_durably(staged, target):
            _write_manifest(staged, _repacked(manifest, self.folder / name, staged))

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

    def erase_from_primer(self, names: Collection[str]) -> None:
        """If these native ids or aliases are among its donors, it goes, once every copy can do without."""
        self._primer.erase_unfinished()
        if not self._primer.may_hold(names):
            return
        for name in self._names():
            folder = self.folder / name
            try:
                manifest = self.manifest(name)
            except TooNew as error:
                raise RereadError(f"Nothing was forgotten, because of {folder}: {error}.") from error
            except Unreadable:
                continue
            if manifest and (folder / manifest.pack).is_file():
                _write_manifest(folder, _repacked(manifest, folder, folder, _unprimed))
        self._primer.erase()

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

    def _names(self) -> list[str]:
        return os.listdir(self.folder)  # noqa: PTH208

    def _sound_copies(self) -> Iterator[tuple[Path, Manifest]]:
        for name in self._names():
            with suppress(Unreadable):
                if manifest := self.manifest(name):
                    yield self.folder / name, manifest


def _new_pack() -> str:
    return f"{secrets.token_hex(4)}.zst"


def _unprimed(pack: Path, frame: Frame) -> bytes:
    """A frame that is damaged stays as it is."""
    data = packed(pack, frame)
    with suppress(Unreadable):
        if primer_of(pack, data) is not None:
            return zstandard.ZstdCompressor(compression_params=PARAMETERS).compress(unpacked(pack, frame))
    return data


def _repacked(
    manifest: Manifest, source: Path, target: Path, carry: Callable[[Path, Frame], bytes] = packed
) -> Manifest:
    pack, files = _new_pack(), []
    try:
        with written_durably(target / pack) as new:
            for file in manifest.files:
                files.append(replace(file, frames=[]))
                for frame in file.frames:
                    data = carry(source / manifest.pack, frame)
                    files[-1].frames.append((new.tell(), len(data), frame[2]))
                    new.write(data)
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
