"""Logs as one JSON object a line, without users' text.

Text can reach a record through an exception's message, a request's path, or whatever a library chooses to
log. So an exception is shown as its type and frames, a request as its route, and a library's line as its
template. Our own lines are shown whole, so wrap any argument that may quote a user in an exception.
"""

import json
import logging
import traceback
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from uuid import UUID

from memories.errors import Unavailable

OUR_PACKAGES = ("reasoningbank", "memories", "analytics")
WITHHELD = "[withheld]"


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "at": f"{record.filename}:{record.lineno}",
            "pid": record.process,
            "message": _message(record),
        }
        if match := getattr(getattr(record, "request", None), "resolver_match", None):
            line["route"] = f"/{match.route}"
        if record.exc_info and record.exc_info[1]:
            line["exceptions"] = [_describe(error) for error in _chain(record.exc_info[1])]
        return json.dumps(line)


def _message(record: logging.LogRecord) -> str:
    ours = record.name.partition(".")[0] in OUR_PACKAGES
    if not isinstance(record.msg, str):
        return WITHHELD
    if not record.args:
        return record.msg if ours else WITHHELD  # a library may have formatted users' text into it
    try:
        if isinstance(record.args, Mapping):
            return record.msg % {name: _shown(value, ours) for name, value in record.args.items()}
        return record.msg % tuple(_shown(value, ours) for value in record.args)
    except (TypeError, ValueError, KeyError):
        return record.msg


def _shown(value: object, ours: bool) -> object:
    if isinstance(value, BaseException):
        return value if isinstance(value, Unavailable) else type(value).__name__
    return value if ours or value is None or isinstance(value, int | float | UUID) else WITHHELD


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _describe(error: BaseException) -> dict[str, object]:
    frames = [
        f"{frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return {"type": f"{type(error).__module__}.{type(error).__qualname__}", "frames": frames}
