"""A Markdown file as its front matter and its body."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from memories.errors import Invalid
from memories.formats.records import Limits
from memories.formats.source import UNDECODABLE, Source

_OPENING = re.compile(r"\A[\s\ufeff]*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
_CONFLICT_MARKS = [re.compile(mark, re.MULTILINE) for mark in ("^<{7} ", "^={7}$", "^>{7} ")]


class Document(NamedTuple):
    front: str
    body: str
    body_line: int
    """The number of the body's first line in the file."""


def path_of(source: Source) -> PurePosixPath:
    return PurePosixPath(source.name.replace("\\", "/").lower().removesuffix(".gz"))


def front_fields(source: Source) -> set[str]:
    """The names in the file's front matter, for telling its format."""
    if not (opening := _OPENING.match(source.head)):
        return set()
    front = _CLOSING.split(source.head[opening.end() :], maxsplit=1)[0]
    return set(re.findall(r"^([\w-]+)[ \t]*:", front, re.MULTILINE))


def read_document(source: Source, limits: Limits) -> Document:
    text = source.text.read(limits.max_bytes + 1).rstrip("\x1a")
    if len(text) > limits.max_bytes:
        raise Invalid(f"the file is longer than the limit of {limits.max_bytes:,} bytes")
    if UNDECODABLE in text:
        raise Invalid(f"the text is cut off, or is not {source.encoding}: save the file as UTF-8")
    if all(mark.search(text) for mark in _CONFLICT_MARKS):
        raise Invalid("the file has the marks of a merge conflict: resolve that first")
    if not (opening := _OPENING.match(text)):
        return Document("", text.lstrip("\ufeff"), 1)
    if not (closing := _CLOSING.search(text, opening.end())):
        raise Invalid("the front matter does not end: close it with a line of ---")
    front = "\n" * opening[0].count("\n") + text[opening.end() : closing.start()]  # so that line numbers hold
    return Document(front, text[closing.end() + 1 :], text.count("\n", 0, closing.end()) + 2)
