"""Tells whether a hash has come before, without making a short append pay for a long conversation."""

from array import array
from itertools import compress

from reread.model.outline import find_hash

# A set of the stored hashes costs about as much to build as this many searches of them.
_MOST_SEARCHES = 24


class SeenHashes:
    def __init__(self, stored: "array[int]", counted: "array[int] | None" = None) -> None:
        """Starts with the `stored` hashes, leaving out those whose item in `counted` is 0."""
        self._stored = stored.tobytes()
        self._counted = b"\1" * len(stored) if counted is None else counted.tobytes()
        self._hashes: set[int] = set()

    def is_new(self, name_hash: int) -> bool:
        """Records the hash, and returns True if it had not been seen."""
        if self._stored and (
            len(self._hashes) >= _MOST_SEARCHES or find_hash(self._stored, name_hash) is not None
        ):
            self._hashes.update(compress(array("Q", self._stored), self._counted))
            self._stored = self._counted = b""
        if name_hash in self._hashes:
            return False
        self._hashes.add(name_hash)
        return True
