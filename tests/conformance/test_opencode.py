import json
import re
from functools import cached_property
from urllib.request import Request, urlopen

import pytest

from tests.conformance import anthropic_api as PROTOCOL  # noqa: F401
from tests.conformance.model import Call
from tests.conformance.opencode_cases import *  # noqa: F403
from tests.conformance.opencode_cases import OpenCode
from tests.conformance.oracle import documented_mcp_setup
from tests.conformance.packages import modules_of


class OpenCode1(OpenCode):
    path_argument, patch_tool, takes_draft = "filePath", "apply_patch", False
    # It records no exit code for a `!` command.
    failed_shell_status = "done"

    def __init__(self, sandbox, model):
        programs = modules_of("opencode").glob("opencode-linux-*/bin/opencode")
        super().__init__(sandbox, model, min(programs, key=lambda path: len(str(path))))

    def recorded(self, model):
        """Nothing records the request for a title."""
        return model.served + [
            r for r in model.side_replies if "title generator" not in str(r.request["system"])
        ]

    def write(self, path, content):
        return Call("write", {"filePath": path, "content": content})

    def edit(self, path, old, new):
        return Call("edit", {"filePath": path, "oldString": old, "newString": new})

    def shell(self, command, status):
        return Call("bash", {"command": command, "description": "Run it"}, status)

    def subagent(self, task):
        return Call("task", {"subagent_type": "general", "description": "Count", "prompt": task})

    def start_prompt(self, session, text):
        self._ask(f"{session}/prompt_async", {"parts": [{"type": "text", "text": text}]})

    def interrupt(self, session):
        self._ask(f"{session}/abort", {})

    def run_shell(self, session, command):
        self._ask(f"{session}/shell", {"agent": "build", "command": command})

    def run_command(self, session, name, arguments):
        self._ask(f"{session}/command", {"command": name, "arguments": arguments})

    def compact(self, session):
        self._ask(f"{session}/summarize", {"providerID": "anthropic", "modelID": "claude-sonnet-4-5"})

    def rewind_last_prompt(self, session):
        messages = [message["info"] for message in json.loads(self._ask(f"{session}/message"))]
        last = max(message["id"] for message in messages if message["role"] == "user")
        self._ask(f"{session}/revert", {"messageID": last})

    def add_mcp_server(self):
        self.configure(**json.loads(documented_mcp_setup("OpenCode 1")))

    @cached_property
    def _url(self):
        server = self.sandbox.start("opencode", "serve", "--port", "0")
        return next(found[0] for line in server.stdout if (found := re.search(r"http://127\S+", line)))

    def _ask(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self._url}/session/{path}", data, {"Content-Type": "application/json"})
        with urlopen(request, timeout=60) as response:
            return response.read()


@pytest.fixture
def opencode(sandbox, model):
    return OpenCode1(sandbox, model)
