"""A bank on the real server, and loopback servers that stand between it and a client."""

import json
import secrets
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.memories.views.support import PASSWORD

# One process in place of five commands, each of which would start Django.
MAKE_BANK = """
import django, json, sys
django.setup()
from memories.access import actors, banks, keys, members
operator = actors.Actor.operator(banks.create_bank(sys.argv[1]))
if len(sys.argv) > 2:
    members.create_user(operator, name=sys.argv[1], role="admin", password=sys.argv[2])
print(json.dumps({role: keys.create_key(operator, role=role)[1] for role in ("read", "agent", "admin")}))
"""


class LiveBank:
    """`keys` has a key of each role. With `person`, an admin of the bank's name can sign in."""

    def __init__(self, server, *, person=False):
        self.name, self.url = f"b{secrets.token_hex(4)}", server.url
        command = [sys.executable, "-c", MAKE_BANK, self.name, *([PASSWORD] if person else [])]
        self.keys = json.loads(subprocess.check_output(command, env=server.environment))
        headers = {"Authorization": f"Bearer {self.keys['admin']}"}
        self.http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=70, trust_env=False)

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def runs(self, domain):
        return self.get("/trajectories", domain=domain)["items"]


class Stream(list):
    """A reply that is sent as server-sent events. An event's name is its `type`."""

    def __str__(self):
        names = (
            f"event: {each['type']}\n" if isinstance(each, dict) and "type" in each else "" for each in self
        )
        data = (each if isinstance(each, str) else json.dumps(each) for each in self)
        return "".join(f"{name}data: {line}\n\n" for name, line in zip(names, data, strict=True))


@contextmanager
def serving(answer):
    """A server's URL. `answer(method, path, headers, body)` gives (status, JSON), or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := answer(self.command, self.path, self.headers, body):
                with suppress(ConnectionError):
                    self.send_response(reply[0])
                    streamed = isinstance(reply[1], Stream)
                    self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
                    self.end_headers()
                    self.wfile.write((str(reply[1]) if streamed else json.dumps(reply[1])).encode())

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Relay:
    """Passes requests on to the bank. `fault` is a status, `down`, `silent` or `loses replies`."""

    def __init__(self, live):
        self.live, self.fault, self.passed, self.ended = live, None, [], threading.Event()

    def __call__(self, method, path, headers, body):
        fault = self.fault
        if fault == "silent":
            self.ended.wait()
        if fault in ("down", "silent"):
            return None
        if isinstance(fault, int):
            return fault, "Something went wrong."
        self.passed.append(path)
        key = {"Authorization": headers["Authorization"]}
        reply = self.live.http.request(method, self.live.url + path, content=body, headers=key)
        return None if fault else (reply.status_code, reply.json())
