"""Timing the API over HTTP, with minimal client overhead."""

import json
import time
from collections.abc import Iterable
from http.client import HTTPConnection, HTTPSConnection
from statistics import quantiles
from urllib.parse import urlsplit

from memories.errors import Unavailable

IDLE_SECONDS = 5


class Stopwatch:
    """Times requests to one server, with one key, on one connection."""

    def __init__(self, url: str, key: str) -> None:
        parts = urlsplit(url)
        self._connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(
            parts.netloc, timeout=300
        )
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._url, self._last_used = url, 0.0

    def post(self, path: str, body: object) -> float:
        """POST `body`, and return the seconds from the first byte sent to the last one read."""
        data, started = json.dumps(body).encode(), time.perf_counter()
        if started - self._last_used > IDLE_SECONDS:
            self._connection.close()  # the server may have hung up; the next request reconnects
        try:
            self._connection.request("POST", f"/api/v1{path}", data, self._headers)
            response = self._connection.getresponse()
            reply = response.read()
        except OSError as error:
            raise Unavailable(f"Could not reach {self._url}: {error}.") from None
        if response.status >= 300:
            raise Unavailable(
                f"{self._url} answered {response.status}: {reply[:300].decode(errors='replace')}"
            )
        self._last_used = time.perf_counter()
        return self._last_used - started

    def retrievals(self, queries: Iterable[str], **fields: object) -> list[float]:
        return [self.post("/retrieve", {"query": query, **fields}) for query in queries]


def percentile(seconds: list[float], rank: int) -> float:
    """The `rank`th percentile, in milliseconds."""
    return quantiles(seconds, n=100)[rank - 1] * 1000
