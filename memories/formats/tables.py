"""Memories in CSV or TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from memories.errors import Invalid
from memories.formats import jsonl
from memories.formats.api_records import MEMORY_FIELDS
from memories.formats.records import Limits, Note, Reader, Record, Refused
from memories.formats.source import UNDECODABLE, Source
from memories.formats.strict_json import Object

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
# Our export escapes formulas with a leading apostrophe. A leading \r has been read as \n by now.
_FORMULA_GUARD = re.compile(r"\A'(?=[-=+@\t\n'])")
# The labels of the dashboard's form, for the fields whose names differ from them.
_LABELS = {"lesson": "content", "when_it_applies": "context", "standing_rule": "always"}


class _Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]


class _Lines:
    """The lines that `csv` asks for, with a limit on how much one row may take."""

    def __init__(self, source: Source, limit: int) -> None:
        self._text, self._limit = source.text, limit
        self.number = self.row_size = 0
        self.ended = True

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._text.readline(self._limit + 1)
        if not line:
            raise StopIteration
        self.number += 1
        self.row_size += len(line)
        self.ended = line.endswith("\n")
        if self.row_size > self._limit:
            raise csv.Error("row larger than the limit")
        return line.lstrip("\ufeff").removesuffix("\x1a")


def _column(cell: str) -> str:
    return "_".join(cell.strip("\ufeff").lower().replace("-", " ").split())


def _columns(cells: list[str]) -> list[str]:
    """The fields that a header's cells name. A field's own name outranks its label."""
    names = list(map(_column, cells))
    return [name if _LABELS.get(name, name) in names else _LABELS[name] for name in names]


def why_unread(source: Source) -> str:
    """Explain why a file that looks like a table gave no records, or return ""."""
    if _header(source):
        return "the table has no rows below its header"
    for given, missing in (("title", "content"), ("content", "title")):
        if _header(source, (given,)):
            return f"the table has no {missing} column"
    return ""


def _header(source: Source, required: tuple[str, ...] = ("title", "content")) -> _Header | None:
    if source.head.lstrip().startswith(("{", "[")) and jsonl.is_json(source):
        return None
    for number, line in enumerate(source.head.split("\n")[:_LINES_ABOVE_HEADER], start=1):
        for delimiter in _DELIMITERS:
            columns = _columns(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            if set(required) <= set(columns):
                return _Header(number, delimiter, columns)
    return None


def _read(source: Source, limits: Limits) -> Iterator[Record | Refused | Note]:
    header = _header(source)
    assert header
    if repeated := [field for field in MEMORY_FIELDS if header.columns.count(field) > 1]:
        yield Refused(f"{source.name}:{header.line}", f"the header has more than one {repeated[0]} column")
        return
    source = source.guessing()
    *_, titles = (source.text.readline() for _ in range(header.line))
    cells = next(csv.reader([titles], delimiter=header.delimiter, skipinitialspace=True))
    yield from _notes(source, cells)
    lines = _Lines(source, limits.max_bytes)
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        place, lines.row_size = f"{source.name}:{header.line + lines.number + 1}", 0
        try:
            row = next(rows)
            if any(UNDECODABLE in cell for cell in row):
                raise Invalid(f"the text is cut off, or is not {source.encoding}: save the file as UTF-8")
            if any(map(str.strip, row)) and _columns(row) != _columns(cells):
                yield Record("memory", _body(row, header, lines.ended), place)
        except StopIteration:
            return
        except Invalid as error:
            yield Refused(place, str(error))
        except csv.Error as error:
            if "larger" in str(error):
                yield Refused(place, "the row is too long, or a quote is never closed: the rest was not read")
                return
            yield Refused(place, _quoting_reason(error, header.line + lines.number))


def _quoting_reason(error: csv.Error, last_line: int) -> str:
    if "end of data" in str(error):
        return "the row is cut off, or a quote in it is never closed: it runs to the end of the file"
    return f"text follows a closing quote on line {last_line}: write a quote inside a cell twice"


def _notes(source: Source, cells: list[str]) -> Iterator[Note]:
    if not source.encoding.lower().startswith(("utf", "ascii")):
        advice = "" if source.encoding_is_given else " If letters look wrong, give its `encoding`."
        yield Note(f"{source.name} was read as {source.encoding}.{advice}")
    columns = zip(cells, _columns(cells), strict=True)
    if ignored := [cell.strip() for cell, column in columns if column and column not in MEMORY_FIELDS]:
        yield Note(f"In {source.name}, these columns were ignored: {', '.join(ignored)}.")


def _body(row: list[str], header: _Header, ended: bool) -> Object:
    width = len(header.columns)
    if any(map(str.strip, row[width:])):
        raise Invalid(
            f"the row has {len(row)} cells and the header {width}: quote cells that hold the separator"
        )
    if len(row) < width and not ended:
        raise Invalid(f"the row is cut off: it has {len(row)} cells and the header {width}")
    body: Object = {
        column: _FORMULA_GUARD.sub("", cell).strip()
        for column, cell in zip(header.columns, row, strict=False)
        if column in MEMORY_FIELDS and cell.strip()
    }
    if "kind" in body:
        body["kind"] = body["kind"].lower()
    if "tags" in body:
        body["tags"] = [tag.strip() for tag in body["tags"].split(",") if tag.strip()]
    return body


READER = Reader("CSV or TSV of memories, with title and content columns", lambda s: bool(_header(s)), _read)
