"""Lenient access to untrusted JSON, for metadata: a malformed value is ignored, never refused."""

import json
from datetime import UTC, datetime
from typing import Any


def dig(value: object, *path: str) -> Any:
    """What lies at `path` in nested objects, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *path: str) -> str:
    found = dig(value, *path)
    return str(found) if type(found) in (str, int) else ""


def decoded(value: object) -> Any:
    """Decode a string that holds JSON, repeatedly if need be. Return other values unchanged."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    return value


def moment(value: object) -> datetime | None:
    """Parse an ISO 8601 time or Unix seconds, or return None. A time without a zone is in UTC."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
        elif isinstance(value, int | float) and value > 1:
            time = datetime.fromtimestamp(value, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC) if 1970 <= time.year < 9000 else None


def outcome_of(label: object) -> str:
    """Map a reward of 1 to "success" and 0 to "failure". Any other gives "", and is left to the judge."""
    return "success" if label == 1 else "failure" if label == 0 else ""
