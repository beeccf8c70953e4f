"""The wheel, built from a copy of the checkout and run away from it, on the dependencies already installed."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = {"desktop/reread": "reread", "resources": "reread/resources"}


def test_the_wheel_holds_every_file_and_runs_the_demo(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in PACKAGES:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".git*"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    wanted = {
        f"{package}/{file.relative_to(source / folder).as_posix()}"
        for folder, package in PACKAGES.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    assert any("/.neverwrite/" in name for name in wanted)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index", "--disable-pip-version-check")
    run(*pip, "wheel", *offline, "--no-build-isolation", "--no-cache-dir", source)
    (wheel,) = tmp_path.glob("reread-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted
    run(*pip, "install", *offline, "--no-compile", "--target", site, wheel)
    shutil.rmtree(source)

    # The checkout is installed too, and must not be what runs.
    where = run(sys.executable, "-c", "import reread.resources as it; print(it.__file__)").stdout
    assert Path(where.strip()).is_relative_to(site)
    reread, demo = site / "bin" / "reread", site / "reread" / "resources" / "demo"
    assert run(reread, "--demo", "--screenshot", "demo.png").stderr == ""
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
    (hidden, *_) = json.loads(run(reread, "list", demo / "neverwrite", "--json").stdout)
    assert hidden["source"] == "neverwrite"
    assert "<html" in run(reread, "export", demo / "neverwrite", "--format", "html", "-o", "-").stdout
