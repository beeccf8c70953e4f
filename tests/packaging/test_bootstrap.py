"""The script's decisions, with the programs that it would start recorded instead."""

import importlib.util
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = ROOT / "packaging" / "bootstrap.py"


@pytest.fixture
def bootstrap(tmp_path, monkeypatch):
    """The script, in an empty checkout on a Debian that lacks nothing. Commands with `failing` in them fail."""
    spec = importlib.util.spec_from_file_location("bootstrap", SCRIPT)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.ROOT, module.FONTS = tmp_path / "checkout", tmp_path
    module.commands, module.failing = [], "nothing fails"
    (module.ROOT / "packaging").mkdir(parents=True)
    for file in (module.ROOT / "pyproject.toml", *module.pin_files(for_tests=True), tmp_path / "font.ttf"):
        file.write_text("1")

    def succeeds(command):
        module.commands.append(" ".join(map(str, command)))
        if "venv" in command:
            module.program("python").parent.mkdir(parents=True, exist_ok=True)
            module.program("python").touch()
        return module.failing not in module.commands[-1]

    def hand_over(name, arguments):
        module.handed = (name, list(arguments), Path.cwd())
        return 0

    module.succeeds, module.hand_over = succeeds, hand_over
    module.can_load = module.is_debian = module.has_venv_module = lambda *_: True
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setattr("shutil.which", str)
    monkeypatch.setattr("os.geteuid", lambda: 0, raising=False)
    monkeypatch.chdir(tmp_path)
    return module


def commands_of(bootstrap, *arguments, status=0):
    bootstrap.commands.clear()
    assert bootstrap.main(arguments) == status
    return "\n".join(bootstrap.commands)


def test_only_the_first_run_installs_and_the_callers_folder_is_kept(bootstrap, tmp_path, capsys):
    first = commands_of(bootstrap, "run")
    assert ("-m venv" in first, "requirements.txt" in first, "requirements-dev" in first) == (
        True,
        True,
        False,
    )
    assert capsys.readouterr().out == ""
    assert commands_of(bootstrap, "run", "list", "--help") == ""
    assert bootstrap.handed == ("reread", ["list", "--help"], tmp_path)


def test_testing_adds_the_development_pins_and_also_serves_running(bootstrap):
    assert "requirements-dev.txt" in commands_of(bootstrap, "test", "-k", "x")
    assert bootstrap.handed == ("pytest", ["-k", "x"], bootstrap.ROOT)
    assert commands_of(bootstrap, "run") + commands_of(bootstrap, "test") == ""


@pytest.mark.parametrize(("cores", "arguments"), [(1, []), (8, ["-n", "2"])])
def test_the_whole_suite_runs_on_two_processes_if_it_can(bootstrap, monkeypatch, cores, arguments):
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    commands_of(bootstrap, "test")
    assert bootstrap.handed[1] == arguments


def test_changed_pins_install_again(bootstrap):
    commands_of(bootstrap, "run")
    bootstrap.pin_files(for_tests=False)[0].write_text("2")
    again = commands_of(bootstrap, "run")
    assert ("pip install" in again, "-m venv" in again) == (True, False)


def test_a_moved_checkout_gets_a_new_environment(bootstrap, tmp_path):
    assert "--clear" not in commands_of(bootstrap, "run")
    bootstrap.ROOT = bootstrap.ROOT.rename(tmp_path / "moved")
    assert "-m venv --clear" in commands_of(bootstrap, "run")


def test_a_failed_install_is_told_and_tried_again(bootstrap, capsys):
    bootstrap.failing = "--editable"
    commands_of(bootstrap, "run", status=1)
    assert "could not be installed" in capsys.readouterr().err
    assert "pip install" in commands_of(bootstrap, "run", status=1)


@pytest.mark.parametrize(("user", "start"), [(0, "env "), (1000, "sudo env ")])
def test_debian_installs_what_is_missing_and_asks_only_once(bootstrap, monkeypatch, capsys, user, start):
    monkeypatch.setattr("os.geteuid", lambda: user)
    monkeypatch.setattr("shutil.which", lambda name: None)
    bootstrap.can_load = lambda library: library != "libEGL.so.1"
    (install,) = (line for line in commands_of(bootstrap, "test").split("\n") if "install -y" in line)
    assert install.startswith(start)
    assert install.endswith(
        "--no-install-recommends libegl1 fonts-wqy-microhei fonts-noto-color-emoji xvfb xdotool"
    )
    assert "Installing system packages" in capsys.readouterr().err
    assert commands_of(bootstrap, "run") == ""
    assert capsys.readouterr().err.endswith(
        "apt-get install libegl1 fonts-wqy-microhei fonts-noto-color-emoji\n"
    )


def test_other_systems_are_told_what_is_missing(bootstrap, capsys):
    bootstrap.is_debian = lambda: False
    bootstrap.can_load = lambda library: library != "libEGL.so.1"
    assert "apt-get" not in commands_of(bootstrap, "run")
    assert "libEGL.so.1" in capsys.readouterr().err


def test_a_missing_venv_module_is_installed_or_named(bootstrap, capsys):
    package = f"python3.{sys.version_info.minor}-venv"
    bootstrap.has_venv_module = lambda: False
    assert package in commands_of(bootstrap, "run", status=1)
    assert "lacks its venv or ensurepip module" in capsys.readouterr().err
    bootstrap.has_venv_module = lambda: any(package in command for command in bootstrap.commands)
    assert "-m venv" in commands_of(bootstrap, "run")


def test_an_old_python_gets_one_sentence(bootstrap, capsys):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 10, 4))
        assert commands_of(bootstrap, "run", status=1) == ""
    assert capsys.readouterr().err.startswith("Reread needs Python 3.11 or later")


def test_check_runs_every_linter_even_after_a_failure(bootstrap, capsys):
    bootstrap.failing = "ruff check"
    assert commands_of(bootstrap, "check", status=1).endswith("lint-imports")
    assert capsys.readouterr().err.endswith("Failed: ruff check .\n")


def test_wrong_usage_is_told_by_the_real_script(tmp_path):
    result = subprocess.run(
        [sys.executable, "-S", SCRIPT, "fly"], capture_output=True, text=True, cwd=tmp_path
    )
    assert (result.returncode, result.stdout, "usage:" in result.stderr) == (2, "", True)


def needed_by(requirements):
    """These and all that they need in turn, on this system."""
    waiting, seen = list(map(Requirement, requirements)), set()
    while waiting:
        yield (requirement := waiting.pop())
        for extra in {"", *requirement.extras}:
            if (requirement.name, extra) not in seen:
                seen.add((requirement.name, extra))
                further = map(Requirement, metadata.requires(requirement.name) or ())
                waiting += [
                    each for each in further if not each.marker or each.marker.evaluate({"extra": extra})
                ]


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = {
        "requirements.txt": project["dependencies"],
        "requirements-dev.txt": [
            each for extra in project["optional-dependencies"].values() for each in extra
        ],
    }
    pinned = {}
    for name, wanted in groups.items():
        lines = (ROOT / "packaging" / name).read_text(encoding="utf-8").splitlines()
        for pin in (Requirement(line) for line in lines if not line.startswith("#")):
            (exact,) = pin.specifier
            assert exact.operator == "=="
            pinned[canonicalize_name(pin.name)] = exact.version
        for requirement in needed_by(wanted):
            assert pinned[canonicalize_name(requirement.name)] in requirement.specifier
