"""The app's first script. It takes the bundle out of the environment that other programs inherit."""

import os

from reread.__main__ import main


def restore_environment() -> None:
    """A terminal, browser or file manager would otherwise load the bundle's libraries instead of its own."""
    # The loader has read this already, so this process still finds them.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    # Qt finds its plug-ins without these.
    for name in ("QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
        os.environ.pop(name, None)
    # Makes our own workers set the library path again for themselves.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"


if __name__ == "__main__":
    restore_environment()
    main()
