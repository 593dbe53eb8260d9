"""The one span type that every encoding becomes, and lenient access to what it holds."""

import base64
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from memories.formats.json_limits import is_deeper
from memories.formats.strict_json import Object

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MAX_DEPTH = 50
_HEX = re.compile(r"(?:0x)?([0-9a-f]+)")


@dataclass(frozen=True)
class Event:
    name: str
    attributes: Object


@dataclass(frozen=True)
class Span:
    """A decoded span. Ids are lower-case hex, or "" if missing or invalid. Times are Unix nanoseconds."""

    trace_id: str
    span_id: str
    parent_id: str = ""
    remote_parent: bool = False
    name: str = ""
    start: int = 0
    end: int = 0
    failed: bool = False
    status_message: str = ""
    attributes: Object = field(default_factory=dict)
    resource: Object = field(default_factory=dict)
    events: tuple[Event, ...] = ()

    @property
    def identified(self) -> bool:
        return bool(self.trace_id and self.span_id)


def hex_id(value: object, size: int) -> str:
    """An id of `size` bytes as hex, or "". Reads hex, or the base64 that stock protobuf printers write."""
    given, raw = text(value), b""
    if (digits := _HEX.fullmatch(given.lower())) and len(digits[1]) <= 2 * size:
        raw = bytes.fromhex(digits[1].zfill(2 * size))
    else:
        with suppress(ValueError):
            raw = base64.b64decode(given, altchars=b"-_", validate=True)
    return raw.hex() if len(raw) == size and any(raw) else ""


def whole(value: Any) -> int:
    """Convert to a non-negative integer that fits 64 bits, or else return 0."""
    with suppress(TypeError, ValueError, OverflowError):
        return number if 0 <= (number := int(value)) < 2**63 else 0
    return 0


def nanoseconds(value: object) -> int:
    """Nanoseconds since 1970, from a number or ISO 8601 text, or else 0."""
    if not (isinstance(value, str) and "-" in value):
        return whole(value)
    with suppress(ValueError):
        moment = datetime.fromisoformat(value)
        elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH
        return whole(elapsed // timedelta(microseconds=1) * 1000)
    return 0


def is_error(code: object) -> bool:
    return code in (2, "2", "STATUS_CODE_ERROR", "ERROR")


def text(value: object) -> str:
    return value if isinstance(value, str) else str(value) if type(value) is int else ""


def mapping(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Object]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first(source: Object, *keys: str) -> Any:
    """The first value under `keys` that is neither null nor ""."""
    return next((source[key] for key in keys if source.get(key) not in (None, "")), None)


def structured(value: object) -> Any:
    """The object or list that a string holds as JSON. Any other value, or JSON cut short, stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(value)
            return value if is_deeper(parsed, MAX_DEPTH) else parsed
    return value
