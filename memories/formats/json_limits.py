"""Limits on JSON input. Values are counted before parsing, which takes many times the text's memory."""

_BYTES_FOR_A_VALUE = 16
_ALWAYS_ALLOWED = 100_000
_PIECE = 256 * 1024


def most_values(max_bytes: int) -> int:
    return max(max_bytes // _BYTES_FOR_A_VALUE, _ALWAYS_ALLOWED)


def has_too_many_values(text: str, limit: int) -> bool:
    """Whether JSON text has over `limit` values, counted as commas and opening brackets outside strings."""
    if len(text) <= limit or _marks(text) <= limit:
        return False
    text = text.replace("\\\\", "").replace('\\"', "")
    marks = quotes = 0
    for start in range(0, len(text), _PIECE):
        parts = text[start : start + _PIECE].split('"')
        marks += _marks("".join(parts[quotes % 2 :: 2]))
        quotes += len(parts) - 1
        if marks > limit:
            return True
    return False


def _marks(text: str) -> int:
    return sum(map(text.count, ",[{"))


def is_deeper(value: object, limit: int) -> bool:
    """Whether parsed JSON is nested past the limit. It uses no recursion, which such input would exhaust."""
    level = [value]
    for _ in range(limit):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
