"""Why input was refused, in words for people, and by field."""

import re
from collections.abc import Mapping
from typing import Any

from memories.errors import Refusal
from memories.schemas.inputs import MAX_ERRORS, Malformed

# By pydantic's type of error, or the start of it.
WORDINGS = {
    "missing": "This is needed.",
    "string_too_short": "This cannot be empty.",
    "string_too_long": "Use at most {max_length:,} characters.",
    "too_long": "Give at most {max_length:,}.",
    "string_pattern_mismatch": "This is too short or too long, or has a character that is not allowed.",
    "greater_than_equal": "Enter {ge:,} or more.",
    "greater_than": "Enter more than {gt:,}.",
    "less_than_equal": "Enter {le:,} or less.",
    "less_than": "Enter less than {lt:,}.",
    "literal_error": "Choose {expected}.",
    "int": "Enter a whole number.",
    "float": "Enter a number.",
    "bool": "Choose true or false.",
    "uuid": "This is not an id.",
    "datetime": "Enter a date, such as 2026-03-31.",
    "value_error": "{error}",
}
_NAMED = re.compile(r"(?:merged\.?)?([a-z_.]*): (.+)", re.DOTALL)


def causes(refusal: Refusal) -> list[tuple[str, str]]:
    """Each cause as a sentence, after the name of its field, or "" if it has none."""
    if isinstance(refusal, Malformed):
        return list(dict.fromkeys(map(_cause, refusal.errors[:MAX_ERRORS])))
    named = _NAMED.fullmatch(str(refusal))
    return [(named[1], _sentence(named[2])) if named else ("", str(refusal))]


def in_plain_words(refusal: Refusal) -> str:
    return " ".join(with_field(field, cause) for field, cause in causes(refusal))


def with_field(field: str, cause: str) -> str:
    return f"{re.sub('[_.]', ' ', field).capitalize()}: {cause}" if field else cause


def _cause(error: Mapping[str, Any]) -> tuple[str, str]:
    field = ".".join(part for part in error["loc"] if isinstance(part, str) and part != "merged")
    wording = next((text for kind, text in WORDINGS.items() if error["type"].startswith(kind)), None)
    cause = _sentence(wording.format_map(error.get("ctx", {}))) if wording else "This is not a valid value."
    places = [part for part in error["loc"] if isinstance(part, int)]
    return field, f"Entry {places[0] + 1}: {cause}" if places else cause


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * text[-1:].isalnum()
