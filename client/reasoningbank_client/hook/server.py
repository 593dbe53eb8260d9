"""Which server to talk to, and requests that all share one deadline."""

from __future__ import annotations

import json
import os
import re
import socket
import threading
import time

from .files import config_path, digest, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

MAX_REPLY_BYTES = 4 << 20
_URL = r"(https?)://((\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?)(/[\w./~%-]*)?"


class ServerError(Exception):
    """`status` is 0 if no answer came."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Server:
    def __init__(self, url: str, key: str, *, seconds: float, installed: bool = False) -> None:
        self.url = url.strip().rstrip("/").removesuffix("/api/v1")
        self.key = key.strip()
        self.deadline = time.monotonic() + seconds
        # Runs that wait for a bank must not go to another, yet must outlast installing a new key.
        self.identity = digest(self.url, installed or self.key)
        parts = re.fullmatch(_URL, self.url, re.ASCII)
        if not parts or int(parts[4] or 0) > 65535:
            raise ValueError("The URL must look like http://HOST:PORT or https://HOST.")
        if not (self.key and self.key.isascii() and self.key.isprintable()):
            raise ValueError("The key is empty, or holds a character that no key has.")
        self._secure, self._authority, self._prefix = parts[1] == "https", parts[2], parts[5] or ""
        self._host, self._port = parts[3].strip("[]"), int(parts[4] or (443 if self._secure else 80))

    def call(self, route: str, body: object = None) -> dict[str, Any]:
        """POST the body, or GET without one. Follows no redirect, so the key goes nowhere else."""
        try:
            status, content = _split(self.in_time(lambda: self._exchange(self._request(route, body))))
        except (OSError, ValueError, IndexError) as error:
            raise ServerError(f"No answer from {self.url}: {error}") from None
        try:
            answer = json.loads(content)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise ServerError(f"{self.url} answered {status}, but not as ReasoningBank does.", status)
        if status >= 300:
            raise ServerError(f"{self.url} answered {status}: {str(answer.get('detail'))[:300]}", status)
        return answer

    def in_time(self, work: Callable[[], T]) -> T:
        """In a thread, since a socket's timeout bounds neither a name lookup nor a reply that drips."""
        results: list[T] = []
        errors: list[Exception] = []

        def attempt() -> None:
            try:
                results.append(work())
            except Exception as error:
                errors.append(error)

        if (seconds := self.deadline - time.monotonic()) > 0:
            thread = threading.Thread(target=attempt, daemon=True)
            thread.start()
            thread.join(seconds)
        if not results:
            raise errors[0] if errors else TimeoutError("the time is up")
        return results[0]

    def _request(self, route: str, body: object) -> bytes:
        content = "" if body is None else json.dumps(body)
        return (
            f"{'GET' if body is None else 'POST'} {self._prefix}/api/v1/{route} HTTP/1.1\r\n"
            f"Host: {self._authority}\r\nAuthorization: Bearer {self.key}\r\n"
            "User-Agent: reasoningbank-hook\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}"
        ).encode()

    def _exchange(self, request: bytes) -> bytes:
        # As bytes, the name spares loading the IDNA codec.
        link = socket.create_connection((self._host.encode(), self._port))  # type: ignore[arg-type]
        if self._secure:
            import ssl

            link = ssl.create_default_context().wrap_socket(link, server_hostname=self._host)
        with link, link.makefile("rb") as reply:
            link.sendall(request)
            return reply.read(MAX_REPLY_BYTES)


def _split(reply: bytes) -> tuple[int, bytes]:
    head, _, rest = reply.partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/"):
        raise ValueError("the reply is not HTTP")
    status = int(head.split()[1])
    if b"transfer-encoding:chunked" not in head.lower().replace(b" ", b""):
        return status, rest
    content = b""
    while True:
        line, _, rest = rest.partition(b"\r\n")
        if not (size := int(line.partition(b";")[0], 16)):
            return status, content
        content, rest = content + rest[:size], rest[size + 2 :]


def installation() -> dict[str, Any]:
    """What `install` saved: `url`, `key`, the `settings` files that it edited, and their `agents`."""
    saved = load(config_path("config.json"))
    return saved if isinstance(saved, dict) else {}


def installed_agents() -> dict[str, str]:
    """The name of the agent for each settings file. Release 0.1.0 saved only Claude Code's files."""
    saved = installation()
    return {path: saved.get("agents", {}).get(path, "claude-code") for path in saved.get("settings", [])}


def configured(*, seconds: float) -> Server | None:
    """The environment's key comes first. The installed key goes only to the installed URL."""
    saved = installation()
    url = os.environ.get("REASONINGBANK_URL") or saved.get("url")
    if url and (key := os.environ.get("REASONINGBANK_API_KEY")):
        return Server(url, key, seconds=seconds)
    return Server(saved["url"], saved["key"], seconds=seconds, installed=True) if saved else None
