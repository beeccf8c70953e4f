"""Installs the makers' npm packages, and a Node that is new enough for them, in a scratch prefix."""

import json
import os
import shutil
import subprocess
from pathlib import Path

PACKAGES = {
    "claude-code": "@anthropic-ai/claude-code",
    "codex": "@openai/codex",
    "gemini": "@google/gemini-cli",
    "opencode": "opencode-ai",
    "opencode2": "@opencode/cli",
    "pi": "@earendil-works/pi-coding-agent",
    "openclaw": "openclaw",
}
PREFIX = Path(os.environ.get("REREAD_AGENTS") or Path(__file__).resolve().parents[2] / "build" / "agents")
NODE_BIN = PREFIX / "node" / "bin"
# OpenClaw accepts only some releases of Node, and this is the oldest.
_NODE = "nodejs=24"


def modules_of(agent):
    return PREFIX / agent / "node_modules"


def version_of(agent):
    """The installed package's version, or None."""
    manifest = modules_of(agent) / PACKAGES[agent] / "package.json"
    return json.loads(manifest.read_bytes())["version"] if manifest.exists() else None


def install(agent):
    """Installs the latest release, without running any of its scripts."""
    if not NODE_BIN.is_dir():
        if not shutil.which("micromamba"):
            raise SystemExit(f"Install micromamba, or put Node 24 in {NODE_BIN.parent}.")
        create = ["micromamba", "create", "-q", "-y", "-p", NODE_BIN.parent, "-c", "conda-forge", _NODE]
        subprocess.run(create, check=True)
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", "--prefix", PREFIX / agent]
    subprocess.run(
        [NODE_BIN / "npm", "install", *options, f"{PACKAGES[agent]}@latest"],
        env=os.environ | {"PATH": f"{NODE_BIN}{os.pathsep}{os.environ['PATH']}"},
        check=True,
    )
