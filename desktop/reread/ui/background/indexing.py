"""The process that keeps the library up to date while the window is open."""

from dataclasses import dataclass
from typing import Literal

from reread.history import History
from reread.library.indexer import Progress
from reread.library.packing import LibraryDamaged
from reread.model.errors import RereadError
from reread.reading.places import Places
from reread.ui.background.process import Pipe


@dataclass(frozen=True, slots=True)
class Request:
    kind: Literal["refresh", "rebuild", "hurry"]
    # Counts up, so that the window can tell which of its requests an update has seen.
    serial: int = 0
    name: str = ""


@dataclass(frozen=True, slots=True)
class Update:
    serial: int
    # None when everything is up to date.
    progress: Progress | None
    failure: str | None = None


def keep_indexed(pipe: Pipe, places: Places) -> None:
    with History(places) as history:
        requests, serial = [Request("refresh")], 0
        while True:
            while pipe.poll(0 if requests or history.indexer.has_work else None):
                requests.append(pipe.recv())
            serial = max([serial, *(request.serial for request in requests)])
            try:
                _serve(history, requests)
                requests = []
                pipe.send(Update(serial, history.indexer.progress if history.indexer.has_work else None))
            except LibraryDamaged:
                requests = [Request("rebuild")]
            except (RereadError, OSError) as error:
                pipe.send(Update(serial, None, str(error)))
                requests = [pipe.recv()]


def _serve(history: History, requests: list[Request]) -> None:
    kinds = {request.kind for request in requests}
    if "rebuild" in kinds:
        history.erase_library()
    if kinds & {"refresh", "rebuild"}:
        history.look_for_changes()
    for request in requests:
        if request.kind == "hurry":
            history.indexer.hurry(request.name)
    if history.indexer.has_work:
        history.indexer.run_batch()
