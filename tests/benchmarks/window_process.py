"""Starts Reread as the `reread` command does, with a scene to play in its window.

Reread's child processes import this module again, so it loads nothing at the top.
"""

import sys
from importlib import import_module

_MODULES = {"soaking": "soak", "first_screen": "launch_scene"}


def main():
    from reread.__main__ import main as run_reread
    from reread.ui import startup

    scene, start_child = sys.argv.pop(), startup.ChildProcess

    def start_child_and_stage(*arguments):
        # Qt is loaded only once indexing has started, as in any launch.
        child = start_child(*arguments)
        try:
            from tests.benchmarks import stage

            module = import_module(f"tests.benchmarks.{_MODULES.get(scene, 'scenes')}")
            stage.play_in_next_window(getattr(module, scene))
        except BaseException:
            # Python would wait for it for ever.
            child.stop()
            raise
        return child

    startup.ChildProcess = start_child_and_stage
    run_reread()


if __name__ == "__main__":
    main()
