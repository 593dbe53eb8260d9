"""Detects a file's format, and reads its records."""

import re
from collections.abc import Iterator
from typing import BinaryIO

from memories.errors import Invalid
from memories.formats import api_records, bank_export, instructions, jsonl, lesson_files, tables
from memories.formats.agents import (
    atif,
    claude_code,
    codex,
    gemini_cli,
    langchain_traces,
    message_lines,
    mini_swe_agent,
    model_calls,
    swe_agent,
    unknown_logs,
)
from memories.formats.otel import reader as otel
from memories.formats.records import DocumentReader, Limits, Note, Reader, Record, Refused
from memories.formats.source import Source, open_source
from memories.formats.strict_json import describe

# The first `Reader` that detects a file reads all of it. Failing that, each JSON value in the file goes to
# the first `DocumentReader` that detects it. Of each kind, the most general goes last.
READERS: tuple[Reader | DocumentReader, ...] = (
    lesson_files.READER,
    instructions.READER,
    bank_export.READER,
    otel.READER,
    claude_code.READER,
    claude_code.ARRAY_READER,
    codex.READER,
    codex.ARRAY_READER,
    gemini_cli.LINES_READER,
    gemini_cli.READER,
    gemini_cli.ARRAY_READER,
    atif.READER,
    swe_agent.READER,
    mini_swe_agent.READER,
    langchain_traces.LINES_READER,
    langchain_traces.READER,
    model_calls.READER,
    message_lines.READER,
    api_records.READER,
    tables.READER,
)

_ARCHIVES = {"PK\x03\x04": "zip", "BZh": "bzip2", "7zXZ": "xz"}
_WORKBOOK = re.compile(r"\.(?:xls[xmb]?|ods|numbers)$", re.IGNORECASE)
_INSIDE_A_WORKBOOK = re.compile(r"\APK.*(?:xl/workbook|opendocument\.spreadsheet)", re.DOTALL)
_JSON_BELOW = re.compile(r"^[{\[]\n", re.MULTILINE)
_UNKNOWN = "neither a run (with messages or log) nor a memory (with title and content)"


def read_file(
    name: str,
    data: BinaryIO,
    *,
    encoding: str = "",
    max_line_bytes: int = 32 * 1024 * 1024,
    max_depth: int = 100,
) -> Iterator[Record | Refused | Note]:
    """Stream a file's records, gzipped or not. Bad content never raises: it is yielded as `Refused`."""
    source = open_source(name, data, encoding)
    found = False
    for item in _read(source, Limits(max_line_bytes, max_depth)):
        found = found or not isinstance(item, Note)
        yield item
    if source.damage:
        yield Refused(name, source.damage)
    elif not found:
        yield Refused(name, _with_formats(_why_unread(source)))


def _read(source: Source, limits: Limits) -> Iterator[Record | Refused | Note]:
    reader = next(
        (reader for reader in READERS if isinstance(reader, Reader) and reader.detect(source)), None
    )
    if reader in (None, message_lines.READER) and unknown_logs.detect(source):
        yield Refused(source.name, _with_formats("the file is an agent's session log of an unknown format"))
        return
    if reader:
        yield from reader.read(source, limits)
        return
    if not jsonl.is_json(source):
        return
    listed = False
    for parsed in jsonl.values(source, limits):
        for item in [parsed] if isinstance(parsed, Refused) else _read_value(parsed.value, parsed.place):
            if isinstance(item, Refused) and item.reason == _UNKNOWN and not listed:
                listed = True
                yield Refused(item.place, _with_formats(_UNKNOWN))
            else:
                yield item


def _read_value(value: object, place: str) -> Iterator[Record | Refused]:
    readers = (reader for reader in READERS if isinstance(reader, DocumentReader))
    if reader := next((reader for reader in readers if reader.detect(value)), None):
        try:
            yield from reader.read(value, place)
        except Invalid as error:
            yield Refused(place, str(error))
    elif isinstance(value, list) and (not value or any(isinstance(item, dict | list) for item in value)):
        for index, item in enumerate(value):
            yield from _read_value(item, f"{place}[{index}]")
    elif not isinstance(value, dict):
        yield Refused(place, f"a record must be an object, not {describe(value)}")
    elif isinstance(value.get("items"), list):
        yield from _read_value(value["items"], place)
    else:
        yield Refused(place, _UNKNOWN)


def _with_formats(reason: str) -> str:
    formats = "; ".join(dict.fromkeys(reader.name for reader in READERS))
    return f"{reason}. Supported, gzipped or not: {formats}"


def _why_unread(source: Source) -> str:
    if not source.head.strip():
        return "the file is empty"
    if _WORKBOOK.search(source.name) or _INSIDE_A_WORKBOOK.search(source.head):
        return "the file is a spreadsheet's own format: save the sheet as CSV"
    for magic, archive in _ARCHIVES.items():
        if magic in source.head[:5]:
            return f"the file is compressed with {archive}: unpack it first"
    if reason := tables.why_unread(source):
        return reason
    if not jsonl.is_json(source) and (start := _JSON_BELOW.search(source.head)):
        line = source.head.count("\n", 0, start.end())
        return f"JSON starts on line {line}, below other text such as a comment or a code fence: remove that"
    return "the file holds no runs or memories" if jsonl.is_json(source) else "the file's format is not known"
