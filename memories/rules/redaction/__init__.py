"""Take personal data and credentials out of text before it is stored, logged or sent to a model."""

from collections.abc import Collection
from typing import Any

from memories.rules.redaction.redactor import Redactor, clean

__all__ = ["Redactor", "clean", "redact", "redact_json"]


def redact(text: str, *, fields: Collection[str] = ()) -> str:
    """Clean text, and put placeholders such as `[REDACTED:email]` in place of what is sensitive.

    In any JSON within the text, values under the keys in `fields` (in any case) are replaced whole. Redacting
    the result again changes nothing, and the time is linear in the length of the text.
    """
    return Redactor(fields).text(text)


def redact_json(value: Any, *, fields: Collection[str] = ()) -> Any:
    """Return a redacted copy of a JSON value, in which NaN and the infinities have become null.

    Keys are redacted like any text, and numbered where two would then collide. Values under keys such as
    "password", or under those in `fields`, are replaced whole.
    """
    return Redactor(fields).json(value)
