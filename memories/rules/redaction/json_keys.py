"""Redact whole values by their key, in JSON or Python literals that may be escaped or cut short."""

import json
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from memories.rules.redaction.patterns import QUOTE, WORD_START, Q, Span, closing_quote, placeholder

_SCALAR = re.compile(r"[^\s,}\]\\\"']++")
_BRACKET_OR_QUOTE = re.compile(r"[\[\]{}]|\\{0,7}[\"']")


def field_values(text: str, fields: Collection[str]) -> Iterator[Span]:
    keys, position = _field_pattern(frozenset(fields)), 0
    while key := keys.search(text, position):
        position = key.end()
        if span := _field_value(key):
            position = span[1]
            yield span


@lru_cache(maxsize=256)
def _field_pattern(fields: frozenset[str]) -> re.Pattern[str]:
    cased = {
        spelling for field in fields for spelling in (field, field.lower(), field.upper(), field.title())
    }
    names = "|".join(map(re.escape, cased | {json.dumps(field)[1:-1] for field in cased}))
    member = rf"[\"'](?:{names})(?P<quote>{Q})\s{{0,64}}:\s{{0,64}}+"
    keyword = rf"{WORD_START}(?<![_-])(?:{names})=(?={Q})"  # as in `User(address="1 Elm St")`
    return re.compile(f"{member}|{keyword}", re.IGNORECASE)


def _field_value(match: re.Match[str]) -> Span | None:
    text, start = match.string, match.end()
    if quote := QUOTE.match(text, start):
        return quote.end(), closing_quote(text, quote), placeholder("field")
    if text.startswith(("{", "["), start):
        end = _closing_bracket(text, start)
    elif scalar := _SCALAR.match(text, start):
        end = scalar.end()
    else:
        return None
    return start, end, match["quote"] + placeholder("field") + match["quote"]


def _closing_bracket(text: str, position: int) -> int:
    depth = 0
    while mark := _BRACKET_OR_QUOTE.search(text, position):
        position = mark.end()
        if mark[0] in "[{":
            depth += 1
        elif mark[0] not in "]}":
            position = closing_quote(text, mark) + len(mark[0])
        elif (depth := depth - 1) == 0:
            return position
    return len(text)
