"""JSON files as parsed values: one for each line of JSON Lines, or one for a whole document."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from memories.errors import Invalid
from memories.formats.parsing import PADDING, parse_json
from memories.formats.records import Limits, Refused
from memories.formats.source import Source
from memories.formats.strict_json import Object

_OBJECT_LINE = re.compile(r'^[ \t\ufeff]*\{[ \t]*["\'}]', re.MULTILINE)
# An array, or an object whose first line stops where a member must follow.
_DOCUMENT = re.compile(r'\s*(?:\[\s*(?:[{\[]|\]\s*\Z)|\{[ \t]*\n|\{.*[,:{\[][ \t]*\n(?:[ \t]|"))')
_SUFFIXES = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
_SKIP_CHARACTERS = 1024 * 1024


@dataclass(frozen=True)
class Parsed:
    value: Any
    place: str


def is_json(source: Source) -> bool:
    """Whether the file looks like JSON. Bad lines may come first, and one can fill all of `head`."""
    if _DOCUMENT.match(source.head) or _OBJECT_LINE.search(source.head):
        return True
    return "\n" not in source.head and source.name.lower().endswith(_SUFFIXES)


def values(source: Source, limits: Limits) -> Iterator[Parsed | Refused]:
    """Consume the source. Each value is parsed once, and none is longer or deeper than the limits."""
    if _is_document(source.head):
        yield _parsed(source.text.read(limits.max_bytes + 2), "file", source.name, source, limits)
    else:
        for line, place in _lines(source, limits.max_bytes):
            yield _parsed(line, "line", place, source, limits)


def head_objects(source: Source) -> Iterator[Object]:
    """The JSON objects on the first 50 lines of `source.head`, for format detection."""
    if _is_document(source.head):
        return
    for line in source.head.split("\n", 50)[:50]:
        try:
            value = parse_json(line, "line", source.encoding, Limits(4 * len(line), 100))
        except Invalid:
            continue
        if isinstance(value, dict):
            yield value


def _is_document(head: str) -> bool:
    first, _, rest = head.lstrip().partition("\n")
    array_on_each_line = first.rstrip().endswith("]") and rest.lstrip().startswith(("[", "{"))
    return bool(_DOCUMENT.match(head)) and not array_on_each_line


def _parsed(text: str, unit: str, place: str, source: Source, limits: Limits) -> Parsed | Refused:
    try:
        return Parsed(parse_json(text, unit, source.encoding, limits), place)
    except Invalid as error:
        return Refused(place, str(error))


def _lines(source: Source, max_bytes: int) -> Iterator[tuple[str, str]]:
    """Yield (line, "file:number") for non-blank lines. A long one is cut just past the limit."""
    for number in count(1):
        line = rest = source.text.readline(max_bytes + 1)
        if not line:
            return
        while rest and not rest.endswith("\n"):
            rest = source.text.readline(_SKIP_CHARACTERS)
        if line.strip(PADDING) or len(line.rstrip("\n")) > max_bytes:
            yield line, f"{source.name}:{number}"
