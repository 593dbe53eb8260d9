"""A model server on loopback that speaks OpenAI's and Anthropic's formats, for tests and benchmarks.

    with MockLlm() as mock:
        mock.script("judge", Fault(429), {"outcome": "failure"})
        Server(home, **mock.variables("anthropic")).start()

A reply is JSON data, text, a `Text`, `Fault` or `Body`, or a function from the `Request` to one of those.
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "dummy-llm-key"
LESSON = {
    "title": "List the store's coupons before applying one",
    "context": "When applying a discount coupon to an order",
    "content": "Call `list_coupons` for the store and pass one of its ids to `apply_coupon`.",
    "steps": [2, 4],
}


@dataclass
class Text:
    text: str
    cut_off: bool = False
    usage: bool = True


@dataclass
class Fault:
    """An error response. Status 0 hangs up without one."""

    status: int
    message: str = "Something went wrong."
    type: str = "api_error"
    headers: dict = field(default_factory=dict)


@dataclass
class Body:
    """A response exactly as given, for what only one provider sends."""

    json: object
    status: int = 200


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """All that the model is given to read."""
        contents = [self.body.get("system", ""), *(message["content"] for message in self.body["messages"])]
        return "\n".join(c if isinstance(c, str) else "".join(part["text"] for part in c) for c in contents)

    @property
    def purpose(self):
        """The server's own requests name theirs. Any other is an agent's."""
        named = re.search(r"internal request: (\S+)", self.text)
        return named[1] if named else "agent"

    @property
    def tokens(self):
        return len(self.text) // 4

    @property
    def reply_tokens(self):
        return self.body.get("max_tokens") or self.body["max_completion_tokens"]


def success(request):
    """A verdict that cites every step."""
    steps = [int(number) for number in re.findall(r"^\[(\d+)\]", request.text, re.MULTILINE)]
    return {"outcome": "success", "confidence": 0.9, "reasoning": "The tools confirm it.", "evidence": steps}


class MockLlm:
    """`delay` is the seconds that a call takes. While `fault` is set, every call gets it."""

    def __init__(self, *, delay=0.0):
        self.delay, self.fault, self.requests = delay, None, []
        self._scripts = {
            "judge": [success],
            "distill": [{"lessons": [LESSON]}],
            "contrast": [{"lessons": []}],
        }
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def script(self, purpose, *replies):
        """Give these replies in turn, and the last one from then on."""
        self._scripts[purpose] = list(replies)

    def calls(self, purpose):
        return [request for request in self.requests if request.purpose == purpose]

    def settings(self, provider="openai"):
        url = self.url if provider == "anthropic" else f"{self.url}/v1"
        return {"LLM": f"{provider}:mock", "LLM_BASE_URL": url, "LLM_API_KEY": KEY}

    def variables(self, provider="openai"):
        return {f"REASONINGBANK_{name}": value for name, value in self.settings(provider).items()}

    def plug_into(self, settings, provider="openai"):
        for name, value in self.settings(provider).items():
            setattr(settings, name, value)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            script = self._scripts.get(request.purpose, [Fault(400, f"No script for {request.purpose}.")])
            reply = self.fault or (script.pop(0) if len(script) > 1 else script[0])
        time.sleep(self.delay)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Text | Fault | Body):
            return reply
        return Text(reply if isinstance(reply, str) else json.dumps(reply))


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        wire = {"/v1/messages": _anthropic, "/v1/chat/completions": _openai}.get(self.path.partition("?")[0])
        reply = self.server.mock.answer(request) if wire else Fault(404, "No such route.", "not_found_error")
        if isinstance(reply, Text):
            tokens = (request.tokens, len(reply.text) // 4) if reply.usage else (0, 0)
            self._send(200, wire(reply, *tokens), {})
        elif isinstance(reply, Body):
            self._send(reply.status, reply.json, {})
        elif reply.status:
            error = {"type": reply.type, "code": reply.type, "message": reply.message}
            self._send(reply.status, {"type": "error", "error": error}, reply.headers)

    def _send(self, status, body, headers):
        data = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **headers,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def _openai(reply, read, written):
    message = {"role": "assistant", "content": reply.text}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "mock",
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if reply.cut_off else "stop"}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


def _anthropic(reply, read, written):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": [{"type": "text", "text": reply.text}] if reply.text else [],
        "stop_reason": "max_tokens" if reply.cut_off else "end_turn",
        "usage": {"input_tokens": read, "output_tokens": written},
    }


@pytest.fixture
def llm(settings):
    """A mock that this process uses as its LLM, in OpenAI's format."""
    with MockLlm() as mock:
        mock.plug_into(settings)
        yield mock


@pytest.fixture(params=["openai", "anthropic"])
def each_llm(request, llm, settings):
    """The same, once in each format."""
    llm.plug_into(settings, request.param)
    return llm
