"""Runs agentsview for comparison. It sends telemetry by default, so it never has a network."""

import json
import os
import sys

from tests.benchmarks import processes
from tests.benchmarks.table import Failure
from tests.benchmarks.truth import truth_of

# The second line makes it keep all tool output, as Reread does.
_CONFIG = "disable_update_check = true\nresult_content_blocked_categories = []\n"
_SWITCHES = {
    "DO_NOT_TRACK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
}
_WITH_LOOPBACK = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec env -i "$@"'
DIALOGUE = "/api/v1/search?limit=20&q="
TOOL_OUTPUT = "/api/v1/search/content?limit=20&include_one_shot=true&pattern="


class Peer:
    """Indexes the corpus from cold, and must then find the words planted in it."""

    def __init__(self, executable, corpus, home):
        self._executable = str(executable.absolute())
        self._variables = processes.environment(
            home, CLAUDE_PROJECTS_DIR=str(corpus / "projects"), **_SWITCHES
        )
        data = home / ".agentsview"
        data.mkdir()
        (data / "config.toml").write_text(_CONFIG)
        self.cold_index = self.sync()
        self.library_bytes = processes.size_of(data)
        session, truth = next(iter(truth_of(corpus).items()))
        for answer in self.search(DIALOGUE + truth["prompt_word"], TOOL_OUTPUT + truth["output_word"]):
            if session not in answer["body"]:
                raise Failure(f"The peer did not find {session} with {answer['route']}.")

    def sync(self):
        return self._isolated(self._executable, "sync")

    def search(self, *routes):
        """For each: its `route`, the `body` of the answer, and `seconds`, with a loopback request."""
        client = (sys.executable, "-m", "tests.benchmarks.peer_client", self._executable)
        return json.loads(self._isolated(*client, *routes).output)

    def _isolated(self, *command):
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        variables = [f"{name}={value}" for name, value in self._variables.items()]
        return processes.run(
            [*unshare, "sh", "-c", _WITH_LOOPBACK, "sh", *variables, *command], self._variables
        )
