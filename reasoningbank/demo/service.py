"""A simulated back office, whose tools have traps that no manual mentions."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

Arguments = dict[str, Any]


class Reply(NamedTuple):
    ok: bool
    text: str


@dataclass(frozen=True)
class Trap:
    error: str
    is_avoided: Callable[["Service", Arguments], bool]


TRAPS = {
    "issue_refund": Trap(
        "HTTP 403 Forbidden: CSRF verification failed",
        lambda service, sent: sent.get("csrf_token") == service.csrf_token,
    ),
    "send_invoice": Trap(  # `customer` has been renamed, and is now ignored
        "HTTP 422 Unprocessable Entity: the invoice has no recipient",
        lambda service, sent: "customer_id" in sent,
    ),
    "export_statement": Trap(
        "HTTP 504 Gateway Timeout: the report took too long to build",
        lambda service, sent: sent.get("page_size") in range(1, 501),
    ),
    "reply_to_ticket": Trap(
        "HTTP 429 Too Many Requests: rate limit exceeded for this workspace",
        lambda service, sent: "sleep" in service.done,
    ),
    "update_ticket": Trap(
        "HTTP 428 Precondition Required: this request must be conditional",
        lambda service, sent: sent.get("etag") == service.etag,
    ),
    "deploy_release": Trap(
        "HTTP 409 Conflict: the caller does not hold this environment",
        lambda service, sent: "acquire_lock" in service.done,
    ),
    "scale_replicas": Trap(
        "HTTP 401 Unauthorized: the cluster credentials have expired",
        lambda service, sent: "renew_login" in service.done,
    ),
    "purge_cache": Trap(
        "HTTP 410 Gone: this endpoint has been retired",
        lambda service, sent: sent.get("api_version") == "v2",
    ),
}

# Tasks about a record that is gone cannot be done, with memory or without.
MISSING_SHARE = 0.06


@dataclass
class Service:
    """The simulated service's state during one task. Only `done` records which calls took effect."""

    chance: Random
    done: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.csrf_token: str = self.chance.randbytes(12).hex()
        self.etag: str = f"rev-{self.chance.randbytes(4).hex()}"
        self.has_record = self.chance.random() >= MISSING_SHARE

    def call(self, tool: str, arguments: Arguments) -> Reply:
        if tool.startswith("find_") and not self.has_record:
            return Reply(False, f"HTTP 404 Not Found: no such {tool.removeprefix('find_')}")
        if (trap := TRAPS.get(tool)) and not trap.is_avoided(self, arguments):
            return Reply(False, trap.error)
        self.done.add(tool)
        bodies = {"get_session": {"csrf_token": self.csrf_token}, "get_revision": {"etag": self.etag}}
        return Reply(True, json.dumps(bodies.get(tool, {"ok": True, **arguments})))
