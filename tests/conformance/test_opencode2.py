import json

import pytest

from tests.conformance import anthropic_api as PROTOCOL  # noqa: F401
from tests.conformance.model import Call, Reply
from tests.conformance.opencode_cases import *  # noqa: F403
from tests.conformance.opencode_cases import OpenCode
from tests.conformance.oracle import documented_mcp_setup, prompts
from tests.conformance.packages import modules_of, version_of
from tests.conformance.test_opencode import OpenCode1


class OpenCode2(OpenCode):
    path_argument, patch_tool, takes_draft = "path", "patch", True
    failed_shell_status = "error"

    def __init__(self, sandbox, model):
        programs = modules_of("opencode2").glob("@opencode/cli-linux-*/bin/opencode")
        super().__init__(sandbox, model, min(programs, key=lambda path: len(str(path))))

    def recorded(self, model):
        return model.served + model.side_replies

    def write(self, path, content):
        return Call("write", {"path": path, "content": content})

    def edit(self, path, old, new):
        return Call("edit", {"path": path, "oldString": old, "newString": new})

    def shell(self, command, status):
        return Call("shell", {"command": command}, status)

    def subagent(self, task):
        return Call("subagent", {"agent": "general", "description": "Count", "prompt": task})

    def start_prompt(self, session, text):
        self._post(f"session/{session}/prompt", text=text)

    def interrupt(self, session):
        self._post_and_wait(session, "interrupt")

    def run_shell(self, session, command):
        self._post_and_wait(session, "shell", command=command)

    def run_command(self, session, name, arguments):
        self._post_and_wait(session, "command", name=name, text=arguments)

    def compact(self, session):
        """It insists on a summary in its own template, which is no reply to the user."""
        summary = self.model.on("<template>", Reply("## Objective\n- Tidy"), needs_tools=False)
        self._post_and_wait(session, "compact")
        self.model.served.remove(summary)
        self.model.side_replies.append(summary)

    def rewind_last_prompt(self, session):
        listed = json.loads(
            self.sandbox.run("opencode", "api", "GET", f"/api/session/{session}/message").stdout
        )
        last = max(message["id"] for message in listed["data"] if message["type"] == "user")
        self._post(f"session/{session}/revert/stage", messageID=last)

    def add_mcp_server(self):
        self.sandbox.run(*documented_mcp_setup("OpenCode 2").split())

    def _post_and_wait(self, session, action, **body):
        self._post(f"session/{session}/{action}", **body)
        self._post(f"experimental/session/{session}/wait")

    def _post(self, path, **body):
        self.sandbox.run("opencode", "api", "POST", f"/api/{path}", "--data", json.dumps(body))


@pytest.fixture
def opencode(sandbox, model):
    return OpenCode2(sandbox, model)


@pytest.mark.skipif(not version_of("opencode"), reason="OpenCode 1 is not installed")
def test_a_migrated_session_keeps_its_keys_and_grows(sandbox, model, reread):
    old = OpenCode1(sandbox, model)
    model.on("Begin here", Reply("Begun", [old.write("list.txt", "beans\n")], "Hm"), Reply("Written"))
    model.on("Carry on", Reply("Carried"))
    old.run("Begin here")
    (before,) = reread.conversations()
    (sandbox.home / "bin/opencode").unlink()
    OpenCode2(sandbox, model).run("Carry on", "--session", before["native_id"])
    (after,) = reread.conversations()
    assert after["entries"][: len(before["entries"])] == before["entries"]
    assert prompts(after) == ["Begin here", "Carry on"]
    reread.assert_shows(model.served)
    reread.assert_counts(model.served)
    reread.undo_turn(after, "Begin here")
    assert not (sandbox.project / "list.txt").exists()
