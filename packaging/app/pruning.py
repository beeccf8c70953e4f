"""Which of the files that PyInstaller finds go into the app. What is not named here stays out."""

import sys
from fnmatch import fnmatch
from pathlib import Path

# Some of Qt's other modules, such as its virtual keyboard, are offered under the GPL alone.
_QT = (
    "lib/libQt6Core.*",
    "lib/libQt6DBus.*",
    "lib/libQt6Gui.*",
    "lib/libQt6Svg.*",
    "lib/libQt6WaylandClient.*",
    "lib/libQt6Widgets.*",
    "lib/libQt6XcbQpa.*",
    "lib/libicu*",
    "plugins/iconengines/libqsvgicon.*",
    "plugins/imageformats/libqgif.*",
    "plugins/imageformats/libqjpeg.*",
    "plugins/imageformats/libqsvg.*",
    "plugins/imageformats/libqwebp.*",
    "plugins/platforminputcontexts/libcompose*",
    "plugins/platforminputcontexts/libibus*",
    "plugins/platforms/libqoffscreen.*",
    "plugins/platforms/libqwayland.*",
    "plugins/platforms/libqxcb.*",
    "plugins/platformthemes/libqxdgdesktopportal.*",
    "plugins/wayland-decoration-client/*",
    "plugins/wayland-shell-integration/libxdg-shell.*",
)
# Those that a desktop may lack, or have in another version. The rest must match the user's drivers and fonts.
_SYSTEM_LIBRARIES = (
    "libbz2.*",
    "libcrypto.*",
    "libffi.*",
    "libsqlite3.*",
    "libssl.*",
    "libxcb-cursor.*",
    "libxcb-icccm.*",
    "libxcb-image.*",
    "libxcb-keysyms.*",
    "libxcb-render-util.*",
    "libxcb-util.*",
)


def is_system_library(source: str) -> bool:
    file = Path(source)
    is_pythons = file.name.startswith("libpython") or "lib-dynload" in file.parts
    return not is_pythons and not file.is_relative_to(sys.prefix)


def is_wanted(source: str, kind: str) -> bool:
    """`source` is a file's path, or a link's target."""
    if in_qt := source.partition("PySide6/Qt/")[2]:
        return any(fnmatch(in_qt, pattern) for pattern in _QT)
    if kind == "BINARY" and is_system_library(source):
        return any(fnmatch(Path(source).name, pattern) for pattern in _SYSTEM_LIBRARIES)
    return True
