import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.client.hook.claude import Machine


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(self.server.status, {"name": "team"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status if body else 422
        if status == 200:
            (self.server.queries if self.path.endswith("retrieve") else self.server.runs).append(body)
        self.answer(status, {"prompt": self.server.prompt})

    def answer(self, status, body):
        with suppress(OSError):
            if status == "hangs":
                self.server.closing.wait()
            elif status == "drips":
                while not self.server.closing.wait(0.1):
                    self.wfile.write(b"H")
            else:
                content = json.dumps(body).encode()
                self.wfile.write(b"HTTP/1.1 %d X\r\nTransfer-Encoding: chunked\r\n\r\n" % status)
                for chunk in (content[:5], content[5:], b""):
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))


@pytest.fixture
def bank():
    """A server that keeps what it is sent, and fails as its `status` says."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as bank:
        bank.status, bank.prompt, bank.queries, bank.runs, bank.closing = 200, "", [], [], threading.Event()
        bank.url = f"http://127.0.0.1:{bank.server_port}"
        threading.Thread(target=bank.serve_forever, args=(0.02,), daemon=True).start()
        yield bank
        bank.closing.set()
        bank.shutdown()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def talk(machine, bank):
    machine.environment |= {"REASONINGBANK_URL": bank.url, "REASONINGBANK_API_KEY": "dummy-key"}
    return machine.conversation("shop")
