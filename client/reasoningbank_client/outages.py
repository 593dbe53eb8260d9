"""Telling a provider's outage from an agent's own crash, without importing any provider's SDK."""

import re

_OUTAGE_CLASS = re.compile(
    r"Timeout|Connect|RateLimit|Throttl|Overloaded|Unavailable|InternalServer|ResourceExhausted"
)
_OUTAGE_TEXT = re.compile(
    r"(?:error code|status(?:[ _]code)?|http)\W{1,3}(?:408|429|5\d\d)\b|\brate limit", re.I
)
_MOST_CAUSES = 10


def is_outage(error: BaseException | None) -> bool:
    """Whether it, or an exception that it was raised from, is a rate limit, a server's error or a timeout."""
    for _ in range(_MOST_CAUSES):
        if error is None:
            break
        if _says_outage(error):
            return True
        error = error.__cause__
    return False


def _says_outage(error: BaseException) -> bool:
    holders = (error, getattr(error, "response", None))
    statuses = (
        getattr(holder, name, None) for holder in holders for name in ("status_code", "status", "code")
    )
    if status := next((found for found in statuses if isinstance(found, int) and 400 <= found < 600), None):
        return status in (408, 429) or status >= 500
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return bool(_OUTAGE_CLASS.search(names) or _OUTAGE_TEXT.search(str(error)[:200]))
