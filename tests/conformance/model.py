"""A model that answers from a script, on loopback. What it served is the oracle."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

SIDE_ANSWER = "Side answer"
_call_numbers = count(1)


@dataclass
class Call:
    name: str
    arguments: object
    # What the script expects to become of it, in Reread's words.
    status: str = "done"
    id: str = field(default_factory=lambda: f"call_{next(_call_numbers):04}")


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thinking: str = ""
    # Refuses the request with status 400 and this message.
    error: str = ""
    # Sends nothing until the agent hangs up.
    hangs: bool = False
    # Set when it is served: a number of its own, and the request that it answered.
    number: int = 0
    request: dict | None = None

    @property
    def tokens(self):
        """Different for every reply, so that one lost or counted twice shows in the totals."""
        return {
            "input_tokens": 1000 + self.number,
            "output_tokens": 50 + self.number,
            "cache_read_tokens": 300 + self.number,
        }


class ScriptedModel:
    """`protocol` is a module with `is_generation`, `other_answer`, `conversation_of` and `answer`."""

    def __init__(self, protocol):
        self.served = []
        # Requests that the script has no reply for, such as for a title.
        self.side_replies = []
        # An error for all of those, since an agent may try a refused request again in other forms.
        self.refuses = ""
        self._protocol, self._scripts, self._numbers = protocol, {}, count(1)
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def on(self, cue, *replies, needs_tools=True):
        """Serves the replies in order, while `cue` is the latest cue in the conversation."""
        self._scripts[cue] = (list(replies), needs_tools)
        return replies[-1]

    @property
    def unserved(self):
        return [reply for replies, _ in self._scripts.values() for reply in replies]

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def respond(self, path, request):
        """Gives the status, the content type and the body."""
        if not self._protocol.is_generation(path):
            return 200, "application/json", json.dumps(self._protocol.other_answer(path))
        reply = self._next_reply(request)
        if reply.hangs:
            self._closed.wait()
        return self._protocol.answer(reply, path, request)

    def _offers_tools(self, request):
        """A protocol that lists tools elsewhere than in `tools` says so with its own `offers_tools`."""
        return getattr(self._protocol, "offers_tools", lambda request: request.get("tools"))(request)

    def _next_reply(self, request):
        said = json.dumps(self._protocol.conversation_of(request), ensure_ascii=False)
        with self._lock:
            place, cue = max(((said.rfind(cue), cue) for cue in self._scripts), default=(-1, ""))
            replies, needs_tools = self._scripts[cue] if place >= 0 else ([], True)
            is_scripted = replies and (self._offers_tools(request) or not needs_tools)
            reply = replies.pop(0) if is_scripted else Reply(SIDE_ANSWER, error=self.refuses)
            reply.number, reply.request = next(self._numbers), request
            (self.served if is_scripted else self.side_replies).append(reply)
        return reply


def event_stream(events):
    """Server-sent events, each named after its `type` if it has one."""
    named = ((f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)) for event in events)
    return 200, "text/event-stream", "".join(f"{name}data: {data}\n\n" for name, data in named)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        status, kind, text = self.server.model.respond(self.path, json.loads(body or "{}"))
        # An interrupted agent has hung up.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
