"""What NeverWrite's source declares that it can do."""

from contextlib import suppress
from pathlib import Path

from reread.sources.compactor import Compactor, Job, Sizes
from reread.sources.neverwrite.compacting import swap_steps as ladder
from reread.sources.neverwrite.compacting.rollback import Rollback
from reread.sources.neverwrite.compacting.session import Session, leftovers
from reread.sources.neverwrite.compacting.staging import Meter
from reread.sources.neverwrite.places import SESSIONS


class SessionCompactor(Compactor):
    compaction = ladder.Compaction()
    rollback = Rollback()

    def place_of(self, file: Path) -> Path | None:
        is_legacy = file.suffix.lower() == ".json"
        return None if is_legacy else file.parent

    def measure(self, place: Path) -> Sizes:
        return Session.checked(place).sizes

    def verify(self, job: Job) -> None:
        session = Session.checked(job.place)
        for _row in Meter(job, "Checking", session.sizes.live).through(session.rows()):
            pass

    def check_ready(self, job: Job) -> None:
        sizes = self.measure(job.place)
        ladder.check_ready(job, sizes.total, sizes.live)

    def interrupted_in(self, folder: Path) -> list[Path]:
        found = []
        for place in sorted(folder.glob("*")) if folder.name == SESSIONS else ():
            with suppress(OSError):
                found += [place] if leftovers(place) else []
        return found
