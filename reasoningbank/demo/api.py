"""The demo's client for the public HTTP API."""

import time
from typing import Any

import httpx

from memories.errors import Unavailable

PATIENCE_SECONDS = 120
POLL_SECONDS = 0.05


class Api:
    def __init__(self, http: httpx.Client, key: str) -> None:
        self._http, self._headers = http, {"Authorization": f"Bearer {key}"}

    def get(self, path: str) -> Any:
        return self._request("GET", path, None)

    def post(self, path: str, **body: object) -> Any:
        return self._request("POST", path, body)

    def wait_for(self, path: str) -> Any:
        """Poll the job at this path until it is done, and return it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (job := self.get(path))["status"] != "done":
            if job["status"] == "failed" or time.monotonic() > deadline:
                raise Unavailable(f"The workers did not finish {path}. {job.get('error') or ''}".strip())
            time.sleep(POLL_SECONDS)
        return job

    def _request(self, method: str, path: str, body: object) -> Any:
        try:
            response = self._http.request(method, path, json=body, headers=self._headers)
        except httpx.TransportError as error:
            raise Unavailable(f"The demo's server did not answer {method} {path}: {error}.") from error
        if response.is_error:
            raise Unavailable(f"{method} {path} gave {response.status_code}: {response.text[:300]}")
        return response.json()
