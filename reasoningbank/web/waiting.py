"""ASGI middleware for `?wait=SECONDS`. It sleeps on the event loop, so waiting callers hold no thread.

A route that starts background work names, in `Content-Location`, where its status can be read.
"""

import asyncio
import json
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qs

from memories.api.base import POLLING
from reasoningbank.web.messages import App, Message, Receive, Send

FIRST_PAUSE, LONGEST_PAUSE = 0.03, 1.0
# However many callers wait, at most this many of Django's threads poll for them at once.
POLLS_AT_ONCE = 1


@dataclass
class _Reply:
    status: int = 0
    headers: dict[bytes, bytes] = field(default_factory=dict)
    body: bytes = b""

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            self.headers = {name.lower(): value for name, value in message["headers"]}
        else:
            self.body += message.get("body", b"")

    def refresh(self, latest: "_Reply") -> None:
        """Update this reply's JSON fields from `latest`, adding none."""
        news = json.loads(latest.body)
        fields = {name: news.get(name, value) for name, value in json.loads(self.body).items()}
        self.body = json.dumps(fields).encode()

    @property
    def is_unfinished(self) -> bool:
        return json.loads(self.body)["status"] in ("queued", "processing")


def with_waiting(app: App) -> App:
    turn = asyncio.Semaphore(POLLS_AT_ONCE)

    async def poll(scope: Message, location: bytes) -> _Reply:
        headers = [header for header in scope["headers"] if not header[0].startswith(b"content-")]
        request = {"method": "GET", "path": location.decode(), "raw_path": location, "query_string": b""}
        reply = _Reply()
        async with turn:
            await app({**scope, **request, "headers": headers, POLLING: True}, _no_body, reply)
            await asyncio.sleep(0.005)
        return reply

    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET" or b"wait=" not in scope["query_string"]:
            await app(scope, receive, send)
            return
        started, reply = time.monotonic(), _Reply()
        await app(scope, receive, reply)
        if location := reply.headers.get(b"content-location"):
            deadline, pause = started + _seconds(scope), FIRST_PAUSE
            while reply.is_unfinished and (left := deadline - time.monotonic()) > 0:
                await asyncio.sleep(min(pause, left))
                pause = min(pause * 1.3, LONGEST_PAUSE)
                if (latest := await poll(scope, location)).status == 200:
                    reply.refresh(latest)
        headers = reply.headers | {b"content-length": b"%d" % len(reply.body)}
        await send({"type": "http.response.start", "status": reply.status, "headers": list(headers.items())})
        await send({"type": "http.response.body", "body": reply.body})

    return wrapped


def _seconds(scope: Message) -> float:
    """The `wait` parameter, which the route has already validated."""
    return float(parse_qs(scope["query_string"].decode("latin-1")).get("wait", ["0"])[-1])


async def _no_body() -> Message:
    return {"type": "http.request", "body": b"", "more_body": False}
