"""Sets Reread up in .venv if need be, then runs it, its tests or its linters.

usage: python3 packaging/bootstrap.py run [ARGS...]
       python3 packaging/bootstrap.py test [PYTEST ARGS...]
       python3 packaging/bootstrap.py check
"""

# An old Python must get as far as the sentence that says it is too old.
from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLDEST_PYTHON = (3, 11)
# What Qt loads, with the Debian package that has it.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11.so.6": "libx11-6",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
TEST_PROGRAMS = {"Xvfb": "xvfb", "xdotool": "xdotool"}
FONTS = Path("/usr/share/fonts")
LINTERS = (("ruff", "check", "."), ("ruff", "format", "--check", "."), ("mypy",), ("lint-imports",))


class SetupError(Exception):
    """Its text tells the user what went wrong, and what to do."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(command: Sequence[str | Path]) -> bool:
    """Standard output is kept for Reread's own data, which a script may be reading."""
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, cwd=ROOT).returncode == 0
    except OSError as error:
        say(f"{command[0]} could not be started: {error.strerror}.")
        return False


def is_debian() -> bool:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return False
    family = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    return "debian" in family or "ubuntu" in family


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def has_font(pattern: str) -> bool:
    lister = shutil.which("fc-list")
    return bool(lister and subprocess.run([lister, pattern], capture_output=True).stdout)


def missing_from_system(for_tests: bool) -> dict[str, str]:
    """What is missing, with the Debian package that has it. Qt's wheels are complete except on Linux."""
    if platform.system() != "Linux":
        return {}
    missing = {library: package for library, package in LIBRARIES.items() if not can_load(library)}
    if not any(FONTS.rglob("*.[ot]t[fc]")):
        missing["a font"] = "fonts-dejavu-core"
    # Not worth asking for a password on their own.
    if missing and not has_font(":lang=zh"):
        missing["a font for Chinese, Japanese and Korean"] = "fonts-wqy-microhei"
    if missing and not has_font(":color=true"):
        missing["a font for emoji"] = "fonts-noto-color-emoji"
    if for_tests:
        missing.update({name: package for name, package in TEST_PROGRAMS.items() if not shutil.which(name)})
    return missing


def apt_install(packages: Sequence[str]) -> bool:
    sudo = ["sudo"] if sys.platform != "win32" and os.geteuid() != 0 else []
    say(f"Installing system packages with {' '.join([*sudo, 'apt-get'])}: {' '.join(packages)}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    # One unreachable repository fails the update, yet the install may still work.
    succeeds([*apt, "update"])
    return succeeds([*apt, "install", "-y", "--no-install-recommends", *packages])


def prepare_system(for_tests: bool, may_install: bool) -> None:
    """Never fails, because the command line works without any of this."""
    missing = missing_from_system(for_tests)
    if not missing:
        return
    packages = list(missing.values())
    if not is_debian():
        say(f"The window needs these, which your package manager can install: {', '.join(missing)}.")
    elif not (may_install and apt_install(packages)):
        say(f"The window needs system packages. Run as root: apt-get install {' '.join(packages)}")


def has_venv_module() -> bool:
    importlib.invalidate_caches()
    return all(importlib.util.find_spec(module) for module in ("venv", "ensurepip"))


def require_venv_module() -> None:
    if has_venv_module():
        return
    package = f"python3.{sys.version_info[1]}-venv"
    if not (is_debian() and apt_install([package]) and has_venv_module()):
        raise SetupError(
            f"This Python lacks its venv or ensurepip module. Install it ({package} on Debian and Ubuntu),"
            " then run this again."
        )


def program(name: str) -> Path:
    return ROOT / ".venv" / (f"Scripts/{name}.exe" if os.name == "nt" else f"bin/{name}")


def stamp(name: str) -> Path:
    return ROOT / ".venv" / f"reread-{name}.stamp"


def read_stamp(name: str) -> str | None:
    return stamp(name).read_text(encoding="ascii") if stamp(name).is_file() else None


def pin_files(for_tests: bool) -> list[Path]:
    names = ["requirements.txt", "requirements-dev.txt"] if for_tests else ["requirements.txt"]
    return [ROOT / "packaging" / name for name in names]


def digest_of_pins(for_tests: bool) -> str:
    files = [ROOT / "pyproject.toml", *pin_files(for_tests)]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def prepare_venv() -> None:
    # A virtual environment holds absolute paths, so it does not survive a move of the checkout.
    place = hashlib.sha256(os.fsencode(ROOT)).hexdigest()
    if read_stamp("place") == place and program("python").exists():
        return
    require_venv_module()
    say(f"Making {ROOT / '.venv'}")
    # One without a stamp may be the user's own, whose packages stay.
    clear = ["--clear"] if stamp("place").exists() else []
    if not succeeds([sys.executable, "-m", "venv", *clear, ROOT / ".venv"]):
        raise SetupError(f"{ROOT / '.venv'} could not be made; the reason is above.")
    stamp("place").write_text(place, encoding="ascii")


def set_up(for_tests: bool) -> None:
    prepare_venv()
    is_ready = read_stamp("test" if for_tests else "run") == digest_of_pins(for_tests)
    # Asking for a password at every start would be worse than naming what is missing.
    prepare_system(for_tests, may_install=not is_ready)
    if is_ready:
        return
    say("Installing the pinned Python packages. This happens once, and again when the pins change.")
    for name in ("run", "test"):
        stamp(name).unlink(missing_ok=True)
    pip = [str(program("python")), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    pins = [word for file in pin_files(for_tests) for word in ("--requirement", str(file))]
    if not succeeds([*pip, *pins]) or not succeeds([*pip, "--no-build-isolation", "--editable", "."]):
        raise SetupError("The Python packages could not be installed; pip's reason is above.")
    stamp("run").write_text(digest_of_pins(for_tests=False), encoding="ascii")
    if for_tests:
        stamp("test").write_text(digest_of_pins(for_tests=True), encoding="ascii")


def hand_over(name: str, arguments: Sequence[str]) -> int:
    command = [str(program(name)), *arguments]
    if os.name == "posix":
        # Becoming the program lets signals reach it.
        os.execv(command[0], command)
    return subprocess.run(command).returncode


def whole_suite() -> list[str]:
    """Two processes and no more, because many tests start workers of their own."""
    return ["-n", "2"] if (os.cpu_count() or 1) > 1 else []


def check() -> int:
    failed = [" ".join(words) for words in LINTERS if not succeeds([program(words[0]), *words[1:]])]
    if failed:
        say(f"Failed: {'; '.join(failed)}")
    return 1 if failed else 0


def main(arguments: Sequence[str]) -> int:
    if tuple(sys.version_info[:2]) < OLDEST_PYTHON:
        say(f"Reread needs Python 3.11 or later, and this is {platform.python_version()}.")
        return 1
    verb, rest = (arguments[0], arguments[1:]) if arguments else ("", ())
    if verb not in ("run", "test", "check") or (verb == "check" and rest):
        say(__doc__.strip())
        return 0 if verb in ("-h", "--help") else 2
    try:
        set_up(for_tests=verb != "run")
        if verb == "run":
            return hand_over("reread", rest)
        os.chdir(ROOT)
        return hand_over("pytest", rest or whole_suite()) if verb == "test" else check()
    except SetupError as error:
        say(str(error))
    except OSError as error:
        say(f"Set-up failed: {error}.")
    except KeyboardInterrupt:
        return 130
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
