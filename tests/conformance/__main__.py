"""python -m tests.conformance [--installed] [AGENT…] [pytest's options]

Installs the agents, and then runs their tests in a network namespace that has only loopback.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from tests.conformance.packages import PACKAGES, install, version_of


def main():
    parser = argparse.ArgumentParser(usage=__doc__, epilog=f"Agents: {', '.join(PACKAGES)}.")
    parser.add_argument("--installed", action="store_true", help="do not look for newer releases")
    options, rest = parser.parse_known_args()
    agents = [word for word in rest if word in PACKAGES] or list(PACKAGES)
    if missing := [name for name in ("unshare", "ip", "tmux", "git") if not shutil.which(name)]:
        raise SystemExit(f"The conformance suite needs Linux, with {', '.join(missing)}.")
    for agent in agents:
        if not (options.installed and version_of(agent)):
            install(agent)
        print(agent, version_of(agent), flush=True)
    files = [str(Path(__file__).with_name(f"test_{agent.replace('-', '_')}.py")) for agent in agents]
    pytest = [sys.executable, "-m", "pytest", *files, *(word for word in rest if word not in PACKAGES)]
    unshare = ["unshare", "-n", "--pid", "--kill-child", "--mount-proc"]
    unshare += [] if os.geteuid() == 0 else ["--map-root-user"]
    os.execvp("unshare", [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "-", *pytest])


main()
