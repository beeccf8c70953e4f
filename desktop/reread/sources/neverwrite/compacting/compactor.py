"""Offers the compaction of NeverWrite's sessions, and the rollback of one that it left unfinished itself."""

from contextlib import suppress
from pathlib import Path

from reread.sources.compactor import Compactor, Job, Sizes
from reread.sources.neverwrite.compacting import swap_steps
from reread.sources.neverwrite.compacting.backups import Meter
from reread.sources.neverwrite.compacting.checks import Session, leftovers
from reread.sources.neverwrite.compacting.rollback import Rollback
from reread.sources.neverwrite.places import SESSIONS


class SessionCompactor(Compactor):
    compaction = swap_steps.Compaction()
    rollback = Rollback()

    def place_of(self, file: Path) -> Path | None:
        is_legacy = file.suffix.lower() == ".json"
        return None if is_legacy else file.parent

    def measure(self, place: Path) -> Sizes:
        return Session.checked(place).sizes

    def verify(self, job: Job) -> None:
        session = Session.checked(job.place)
        session.verify(Meter(job, "Checking", session.sizes.live).through)

    def check_ready(self, job: Job) -> None:
        sizes = self.measure(job.place)
        swap_steps.check_ready(job, sizes.total, sizes.live)

    def interrupted_in(self, folder: Path) -> list[Path]:
        places = []
        for place in sorted(folder.glob("*")) if folder.name == SESSIONS else ():
            with suppress(OSError):
                places += [place] if leftovers(place) else []
        return places
