"""Walks a JSON document of any size, and hands out its parts one at a time.

Only brackets and quotes are followed here, and each part is parsed on its own. Unlike an event parser such as
ijson, that gives every part a byte range, and a bad byte or a cut emoji spoils no other part.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from typing import IO, Self

from xxhash import xxh3_64

from reread.files.lines import Record
from reread.files.nodes import Node, Unreadable
from reread.model import limits
from reread.model.entries import Json

CHUNK_BYTES = 1 << 18
_QUOTE, _BACKSLASH = b'"\\'
_SPACE = re.compile(rb"[\0\s]*+")
_WORD = re.compile(rb'[^\s,:"\[\]{}]*+')
# A line end also closes a string. JSON allows none there, and so a lost quote spoils one line only.
_STRING_BODY = re.compile(rb'[^"\\\n]*+(?:\\.[^"\\\n]*+)*', re.DOTALL)
_UP_TO_BRACKET = re.compile(
    rb'[^"\[\]{}]*+(?:"(?>' + _STRING_BODY.pattern + rb')["\n][^"\[\]{}]*+)*', re.DOTALL
)


class CutShort(Unreadable):
    def __init__(self) -> None:
        super().__init__("the file ends too early, so its last part is missing")


class JsonStream:
    """Stands before a value in a document. Its methods raise `CutShort` where the file ends inside one."""

    def __init__(self, file: Node) -> None:
        self._file, self._location = file, file.location
        self._resources = ExitStack()
        self._stream: IO[bytes] = self._resources.enter_context(file.open())
        # The buffer's offset in the file, and the cursor's in the buffer.
        self._buffer, self._base, self._at = b"", 0, 0
        # While a value is being taken: its offset, and its chunks that have left the buffer.
        self._taken_from: int | None = None
        self._taken: list[bytes] = []
        self._follower: JsonStream | None = None
        # Between `start_digest` and `end_digest`: the hash so far, and the offset that it has reached.
        self._digest: xxh3_64 | None = None
        self._digested = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._resources.close()

    def peek(self) -> bytes:
        """Returns the first byte of the next value, or nothing at the end of the file."""
        with suppress(CutShort):
            if self.offset == 0:
                while len(self._buffer) < len(BOM_UTF8) and BOM_UTF8.startswith(self._buffer):
                    self._refill()
                self._at = len(BOM_UTF8) if self._buffer.startswith(BOM_UTF8) else 0
            self._pass(_SPACE)
        return self._buffer[self._at : self._at + 1]

    @property
    def offset(self) -> int:
        return self._base + self._at

    def seek(self, offset: int) -> None:
        """Moves to an offset in the file. Going back is slow in a zip, which is then unpacked again."""
        if self._base <= offset <= self._base + len(self._buffer):
            self._at = offset - self._base
        else:
            self._stream.seek(offset)
            self._buffer, self._base, self._at = b"", offset, 0

    def ahead(self, length: int) -> memoryview:
        """Returns the next bytes without passing them; fewer where the file ends."""
        if (missing := self._at + length - len(self._buffer)) > 0:
            chunk = self._stream.read(max(missing, CHUNK_BYTES))
            self._buffer, self._base, self._at = self._buffer[self._at :] + chunk, self.offset, 0
        return memoryview(self._buffer)[self._at : self._at + length]

    def start_digest(self) -> None:
        self._digest, self._digested = xxh3_64(), self.offset

    def end_digest(self) -> int:
        """Returns the hash of all bytes that were passed since `start_digest`."""
        digest, self._digest = self._digest or xxh3_64(), None
        digest.update(self._buffer[self._digested - self._base : self._at])
        return digest.intdigest()

    def take(self) -> Record:
        """Passes the next value, and returns it parsed."""
        if self.peek() == b"{" and (part := self._take_line()):
            return part
        start = self._taken_from = self.offset
        try:
            depth = self.skip()
            data = self._buffer[max(start - self._base, 0) : self._at]
            if self.offset - start > limits.RECORD_BYTES:
                data, damage = self._taken[0] if self._taken else data, limits.RECORD_TOO_LARGE
                return Record.parsed(self._location, start, data, damage)
            data = b"".join([*self._taken, data])
        finally:
            self._taken_from, self._taken = None, []
        is_too_deep = depth > limits.NESTING
        return Record.parsed(self._location, start, data, limits.NESTED_TOO_DEEPLY if is_too_deep else None)

    def skip(self) -> int:
        """Passes a value without keeping it, and says how deeply it was nested."""
        first = self.peek()
        if first in (b"{", b"["):
            return self._pass_container()
        if first == b'"':
            self._pass_string()
        else:
            self._pass(_WORD)
        return 0

    def items(self) -> Iterator[int]:
        """Stops before each element of an array, counting from 1. The caller passes the element."""
        self.peek()
        self._at += 1
        count = 0
        while (first := self.peek()) not in (b"]", b"}"):
            if not first:
                raise CutShort
            if first in (b",", b":"):
                self._at += 1
            else:
                count += 1
                yield count
        self._at += 1

    def members(self) -> Iterator[str]:
        """Stops before each value of an object, with its name. The caller passes the value."""
        for _ in self.items():
            name = self.take().value
            if self.peek() == b":":
                self._at += 1
                yield str(name)

    def records(self) -> Iterator[int]:
        """Works like `items`, but a value that is not an array counts as an array of one."""
        return self.items() if self.peek() == b"[" else iter((1,))

    def objects(self, noun: str) -> Iterator[int]:
        """Works like `records`, for objects alone. Anything else raises Unreadable after the last."""
        strays = []
        for number in self.records():
            if self.peek() == b"{":
                yield number
            else:
                self.skip()
                strays.append(number)
        if strays:
            raise Unreadable(f"item {strays[0]} of its list is not a {noun}; the others were read")

    def read_object(
        self, fields: dict[str, Json], lists: Collection[str], needs: Collection[str] = ()
    ) -> Iterator[tuple[str, Record]]:
        """Reads an object: yields the elements of its `lists` by name, and puts all else into `fields`.

        Whatever the order of keys, no element is yielded before those `needs` that the object has are in
        `fields`. A damaged field, or a list that is not one, is yielded as a damaged part.
        """
        put_off: list[tuple[str, int]] = []
        cut: CutShort | None = None
        try:
            for name in self.members():
                self.peek()
                start = self.offset
                if name not in lists and not (part := self.take()).damage:
                    fields[name] = part.value
                elif name not in lists:
                    put_off.append((name, start))
                elif all(need in fields for need in needs):
                    yield from self._elements(name)
                else:
                    put_off.append((name, start))
                    self.skip()
        except CutShort as error:
            cut = error
        for name, start in put_off:
            # A second cursor, so that both only move forwards.
            follower = self._follower or self._resources.enter_context(JsonStream(self._file))
            self._follower = follower
            follower.seek(start)
            yield from follower._elements(name) if name in lists else [(name, follower.take())]
        if cut:
            raise cut

    def skim(self, wanted: Collection[str]) -> dict[str, Json]:
        """Returns an object's `wanted` fields, with an empty list or object in place of a full one.

        Stops as soon as it has them all, or at the end of a file that was cut short.
        """
        fields: dict[str, Json] = {}
        with suppress(CutShort):
            if self.peek() != b"{":
                self.skip()
                return fields
            for name in self.members():
                first = self.peek()
                is_plain = name in wanted and first not in (b"[", b"{")
                if name in wanted:
                    fields[name] = self.take().value if is_plain else [] if first == b"[" else {}
                if len(fields) == len(wanted):
                    break
                if not is_plain:
                    self.skip()
        return fields

    def _take_line(self) -> Record | None:
        """Quickly takes an object that has a line of its own, as those in Reread's exports have."""
        end = self._buffer.find(b"\n", self._at) if self._buffer[self._at - 1 : self._at] == b"\n" else -1
        data = self._buffer[self._at : max(end, 0)].rstrip(b",\r")
        if not data or data.count(b"{") + data.count(b"[") > limits.NESTING:
            return None
        part = Record.parsed(self._location, self.offset, data)
        if part.damage:
            return None
        self._at += len(data)
        return part

    def _elements(self, name: str) -> Iterator[tuple[str, Record]]:
        if self.peek() == b"[":
            for _ in self.items():
                yield name, self.take()
        elif (part := self.take()).data != b"null":
            yield name, Record(None, part.data, part.raw, part.damage or f'"{name}" is not a list')

    def _refill(self) -> None:
        chunk = self._stream.read(CHUNK_BYTES)
        if not chunk:
            raise CutShort
        if self._digest:
            self._digest.update(self._buffer[self._digested - self._base : self._at])
            self._digested = self.offset
        if self._taken_from is not None:
            if self.offset - self._taken_from > limits.RECORD_BYTES:
                del self._taken[1:]
            else:
                self._taken.append(self._buffer[max(self._taken_from - self._base, 0) : self._at])
        self._buffer, self._base, self._at = self._buffer[self._at :] + chunk, self.offset, 0

    def _pass(self, pattern: re.Pattern[bytes]) -> int:
        """Moves over what the pattern matches, and returns the byte that stopped it."""
        while True:
            match = pattern.match(self._buffer, self._at)
            assert match, "every pattern here can match nothing"
            self._at = match.end()
            if self._at < len(self._buffer):
                return self._buffer[self._at]
            self._refill()

    def _pass_string(self) -> None:
        self._at += 1
        # A backslash stops the pattern only as the last byte of the buffer.
        while self._pass(_STRING_BODY) == _BACKSLASH:
            self._refill()
        self._at += 1

    def _pass_container(self) -> int:
        self._at += 1
        depth = deepest = 1
        while depth:
            byte = self._pass(_UP_TO_BRACKET)
            if byte == _QUOTE:
                self._pass_string()
                continue
            self._at += 1
            depth += 1 if byte in b"[{" else -1
            deepest = max(deepest, depth)
        return deepest
