"""Compresses files into the frames of a kept copy."""

import io
import shutil
from pathlib import Path
from typing import IO, TYPE_CHECKING

import zstandard

from reread.sources.kept import Frame, KeptFile, unpacked
from reread.sources.lines import sample_digest
from reread.sources.nodes import Node

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# Agents repeat whole files far apart, so long frames pack a quarter better than short ones.
_FRAME_LOG = 25
_FRAME_BYTES = 1 << _FRAME_LOG
# A last frame smaller than this is packed again with what has been appended.
_SMALL_FRAME_BYTES = 1 << 20
PARAMETERS = zstandard.ZstdCompressionParameters.from_level(
    7,
    window_log=_FRAME_LOG,
    enable_ldm=True,
    write_checksum=True,
    write_content_size=True,
    write_dict_id=True,
)


class Packer(io.RawIOBase):
    """Packs what is written to it, until `finish`."""

    def __init__(self, pack: Path, out: IO[bytes], primer: zstandard.ZstdCompressionDict | None) -> None:
        self.pack, self._out = pack, out
        self._compressor = zstandard.ZstdCompressor(dict_data=primer, compression_params=PARAMETERS)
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
