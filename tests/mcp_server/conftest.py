"""The SDK's own client, on the real server in its own process."""

import json
import os
import sys
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from tests.e2e.conftest import desktop  # noqa: F401


class Served:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def text(self, tool, *, fails=False, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        (block,) = result.content
        assert result.is_error == fails, block.text
        assert len(block.text.encode()) < 40_000
        return block.text

    def json(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))

    def pages(self, name, **arguments):
        pages = [self.json("sessions_history", sessionKey=name, **arguments)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(self.json("sessions_history", sessionKey=name, cursor=cursor, **arguments))
        return pages


@pytest.fixture
def serve(home, tmp_path):
    log = tmp_path / "server.log"
    with ExitStack() as stack:
        portal, errors = stack.enter_context(start_blocking_portal()), stack.enter_context(log.open("a"))

        def serve(*options, python=(), cwd=None):
            arguments = [*python, "-m", "reread", "mcp", *options]
            server = StdioServerParameters(
                command=sys.executable, args=arguments, env=dict(os.environ), cwd=cwd
            )
            client = Client(stdio_client(server, errors), read_timeout_seconds=60)
            return Served(portal, stack.enter_context(portal.wrap_async_context_manager(client)))

        serve.log = log
        yield serve
    assert "Traceback" not in log.read_text()
