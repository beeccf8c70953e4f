"""Starts the sync process before Qt is loaded, so that the two overlap."""

from reread.background_sync import keep_in_sync
from reread.child_process import ChildProcess
from reread.history import History
from reread.launch import Launch
from reread.model.errors import RereadError
from reread.processes import share_one_heap


def run_window(launch: Launch) -> None:
    share_one_heap()
    with History(launch.places) as history:
        opened = [history.folders.open(path) for path in launch.paths]
        sync_process = ChildProcess(keep_in_sync, launch.places)
        try:
            try:
                from reread.ui.app import run_app
            except ImportError as error:
                raise RereadError(
                    f"The window cannot start ({error}); the README lists what Qt needs."
                ) from error
            run_app(history, sync_process, launch, opened)
        finally:
            sync_process.stop()
