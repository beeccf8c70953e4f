"""Checks kept copies, converts those of 0.1.0, and mends what a copy's own redundancy can."""

import errno
from collections.abc import Iterator, Mapping
from contextlib import suppress

from reread.features.keeping.comparing import lost_between
from reread.features.keeping.ledger import LedgerRow
from reread.features.keeping.rules import Verify
from reread.features.keeping.writer import Batch, KeptCopies
from reread.files.kept.format import CopyFile, Damaged, StoredCopy
from reread.files.kept.version_1 import MANIFEST, CopyFolder
from reread.files.nodes import Unreadable, why_unread
from reread.model import times
from reread.workspace.settings import Settings

LOST = "its kept copy is missing"
_DAY_MILLISECONDS = 86_400_000
_VERIFY_EVERY = 7 * _DAY_MILLISECONDS
# With no file left to delete, the user has no other way to be rid of the Problem.
_REPORT_LOSS_FOR = 30 * _DAY_MILLISECONDS
# The work of one pass. A small copy counts as more than its size, for the cost of opening it.
_PASS_BYTES, _LEAST_BYTES = 64 << 20, 64 << 10


class Verifier:
    def __init__(self, copies: KeptCopies, settings: Settings) -> None:
        self._copies, self._settings = copies, settings

    def due(self, listed: Mapping[str, bool], verify: Verify) -> list[str]:
        """Gives the names to check. `listed` says of each copy on disk whether it has a folder from 0.1.0."""
        ledger = self._copies.ledger
        lost, damaged = ledger.names() - listed.keys(), ledger.damaged()
        names = [name for name in (*lost, *filter(listed.get, listed)) if name not in damaged]
        # A file that has come back, or has gone since it was reported, changes what there is to say.
        names += [name for name, row in damaged.items() if (row.damage == LOST) == (name in listed)]
        names += [name for name in lost & damaged.keys() if _is_loss_expired(damaged[name])]
        if verify is not Verify.NONE:
            names += listed if verify is Verify.ALL else self._least_recently_verified(listed)
        return list(dict.fromkeys(names))

    def check(self, batch: Batch, name: str, row: LedgerRow | None) -> bool:
        """Verifies one copy and records the result in the ledger. Returns True if the copy's files change."""
        copy = None
        try:
            if (copy := self._copies.open(name)) is None:
                self._note_loss(batch, name, row)
                return False
            if isinstance(copy, CopyFile) and self._merge_old_folder(batch, name, copy):
                return True
            is_as_written = row is None or row.fingerprint == copy.manifest.fingerprint
            if copy.is_intact():
                batch.note(self._copies.ledger_row(name, copy.manifest))
                return bool(row and row.damage)
            if isinstance(copy, CopyFile) and not is_as_written and not copy.manifest.needs_spare:
                raise Damaged("its kept copy has lost its end")
            batch.rewrite(name, copy)
        except (Unreadable, OSError) as error:
            if is_write_failure(error):
                raise
            known = row or (copy and self._copies.ledger_row(name, copy.manifest))
            known = known or LedgerRow(name, str(self._copies.folder / name), "", "", "", 0)
            stamp = self._copies.stamp(name)[0]
            batch.note(known._replace(stamp=stamp, verified_at=times.now(), damage=why_unread(error)))
            return False
        return True

    def _note_loss(self, batch: Batch, name: str, row: LedgerRow | None) -> None:
        if row and not row.damage:
            batch.note(row._replace(verified_at=times.now(), damage=LOST))
        elif row and (row.damage != LOST or _is_loss_expired(row)):
            batch.erase([name])

    def _merge_old_folder(self, batch: Batch, name: str, copy: StoredCopy) -> bool:
        """Handles a 0.1.0 folder beside the copy's file. Returns True if the folder held more and replaced it."""
        if not (folder := self._copies.folder / name).is_dir():
            return False
        with suppress(Damaged):
            other, links = CopyFolder(folder / MANIFEST), self._settings.links()
            is_same = other.manifest.fingerprint == copy.manifest.fingerprint
            if not copy.is_intact() if is_same else lost_between(other, copy, links):
                if lost := lost_between(copy, other, links):
                    batch.save_generation(name, copy, lost)
                batch.rewrite(name, other)
                return True
        batch.erase_folder(name)
        return False

    def _least_recently_verified(self, listed: Mapping[str, bool]) -> Iterator[str]:
        rows, ranked = self._copies.ledger.rows(listed), []
        for name in listed:
            (stamp, size), row = self._copies.stamp(name), rows.get(name)
            verified_at = row.verified_at if row and row.stamp == stamp else 0
            # A folder from 0.1.0 is only still there for damage, and its dictionary may have been put back.
            if listed[name] or abs(times.now() - verified_at) > _VERIFY_EVERY:
                ranked.append((verified_at, row is None, name, size))
        left = _PASS_BYTES
        for *_, name, size in sorted(ranked):
            yield name
            if (left := left - max(size, _LEAST_BYTES)) <= 0:
                return


def is_write_failure(error: Exception) -> bool:
    """Tells whether the disk refuses new copies altogether, so that trying the next is no use."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def _is_loss_expired(row: LedgerRow) -> bool:
    return times.now() - row.verified_at > _REPORT_LOSS_FOR
