"""Reads the lines of a whole-bank export, for `memories.transfer.restoring` to interpret."""

from collections.abc import Iterator
from typing import Any

from memories.formats.records import DocumentReader, Record

FORMAT = "reasoningbank-export"


def detect(value: Any) -> bool:
    return isinstance(value, dict) and (value.get("format") == FORMAT or value.keys() == {"table", "row"})


def read(value: Any, place: str) -> Iterator[Record]:
    yield Record("export", value, place)


READER = DocumentReader("a ReasoningBank export", detect, read)
