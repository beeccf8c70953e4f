"""Starts the peer's server and times requests to it, from inside the peer's network namespace."""

import json
import socket
import subprocess
import sys
import time
from urllib.request import urlopen

# Nothing else listens in the namespace.
_HOST, _PORT = "127.0.0.1", 8471


def _wait_for(server):
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex((_HOST, _PORT)) == 0:
                return
        time.sleep(0.1)
    sys.exit("The peer's server did not start.")


def _timed(route):
    started = time.monotonic()
    with urlopen(f"http://{_HOST}:{_PORT}{route}") as answer:
        body = answer.read().decode()
    return {"route": route, "seconds": time.monotonic() - started, "body": body}


def main(executable, *routes):
    options = ["--no-browser", "--no-update-check", "--no-sync", "--host", _HOST, "--port", str(_PORT)]
    with subprocess.Popen([executable, "serve", *options], stdout=sys.stderr) as server:
        try:
            _wait_for(server)
            print(json.dumps([_timed(route) for route in routes]))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
