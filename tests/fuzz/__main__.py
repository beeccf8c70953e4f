"""`python -m tests.fuzz readers|queries [libFuzzer flags]`, with atheris installed."""

import sys
import tempfile
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["reread.sources", "reread.model", "reread.library.search"]):
    from tests.fuzz import checks, seeds, spoiling

_LIBRARY_ONCE_IN = 20


def readers(root):
    written = [seeds.written(name, root) for name in seeds.WRITERS]

    def run(data):
        provider = atheris.FuzzedDataProvider(data)

        def below(limit):
            return provider.ConsumeIntInRange(0, limit - 1)

        folder, sound = written[below(len(written))]
        file = list(sound)[below(len(sound))]
        file.write_bytes(spoiling.spoilt(sound[file], below))
        try:
            checks.readers_cope(folder)
            # A library is far slower to make than a file is to read.
            if zlib.crc32(data) % _LIBRARY_ONCE_IN == 0:
                checks.library_copes(folder)
        finally:
            file.write_bytes(sound[file])

    return run


def queries(_root):
    pieces = seeds.QUERY_PIECES

    def run(data):
        provider, text = atheris.FuzzedDataProvider(data), ""
        while provider.remaining_bytes():
            number = provider.ConsumeIntInRange(0, len(pieces) + 7)
            text += pieces[number] if number < len(pieces) else provider.ConsumeUnicode(3)
        checks.query_is_understood(text)

    return run


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        harness = {"readers": readers, "queries": queries}[sys.argv.pop(1)]
        atheris.Setup([sys.argv[0], "-max_len=64", "-len_control=0", *sys.argv[1:]], harness(Path(scratch)))
        atheris.Fuzz()
