"""Checking all of an export before any of it is stored, and cutting its rows into parcels."""

import json
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from typing import IO, Any
from uuid import UUID

from django.db.models import Model
from pydantic import BaseModel
from pydantic_core import to_json

from memories.db.tables import TABLES, exported_fields
from memories.errors import Invalid
from memories.formats.records import Record, Refused
from memories.models import Job, Parcel, Recording, Status, Trajectory
from memories.schemas.inputs import parse
from memories.transfer.restored_rows import build

# Few, since no other thread of the process runs while a parcel is turned into JSON or back.
ROWS = 25

Ids = dict[type[Model], dict[UUID, UUID]]


class _Line(BaseModel):
    table: str
    row: dict[str, Any]


class _Identified(BaseModel):
    id: UUID


@contextmanager
def packed(records: Iterable[Record | Refused], expected: int) -> Iterator[Iterator[Parcel]]:
    """Give unsaved parcels, or raise Invalid. Row ids are kept, unless any is in use on this server."""
    with tempfile.TemporaryFile("w+") as lines, tempfile.TemporaryFile("w+") as parcels:
        ids = _spool(records, lines, expected)
        parcels.writelines(_parcels(lines, _renamed(ids) if _any_taken(ids) else ids))
        parcels.seek(0)
        yield (Parcel(**json.loads(line)) for line in parcels)


def unpack(parcel: Parcel) -> list[Model]:
    return [TABLES[parcel.table](**values) for values in json.loads(parcel.rows)]


def _spool(records: Iterable[Record | Refused], spool: IO[str], expected: int) -> Ids:
    """Copy the rows to `spool` and return their ids, which must all be known before any row is built."""
    ids: Ids = {model: {} for model in TABLES.values()}
    count = 0
    for count, record in enumerate(records, 1):  # noqa: B007
        if isinstance(record, Refused):
            raise Invalid(f"Nothing was restored, because of {record.place}: {record.reason}")
        line = parse(_Line, record.body)
        if line.table not in TABLES:
            raise Invalid(f"{record.place}: Unknown table. The export may be from a newer release.")
        if TABLES[line.table] is not Recording:
            row_id = parse(_Identified, line.row).id
            ids[TABLES[line.table]][row_id] = row_id
        spool.write(json.dumps([line.table, line.row, record.place]) + "\n")
    if count != expected:
        raise Invalid(f"Nothing was restored: the export should have {expected:,} rows, and has {count:,}.")
    spool.seek(0)
    return ids


def _any_taken(ids: Ids) -> bool:
    return any(
        model._default_manager.filter(pk__in=batch).exists()
        for model, table in ids.items()
        for batch in _batches(iter(table), 10_000)
    )


def _renamed(ids: Ids) -> Ids:
    return {model: {old: uuid.uuid4() for old in table} for model, table in ids.items()}


def _parcels(lines: Iterable[str], ids: Ids) -> Iterator[str]:
    to_come = {model: set(table.values()) for model, table in ids.items()}
    to_come[Recording] = set(to_come[Trajectory])
    awaited: set[tuple[object, UUID]] = set()
    for table, alike in groupby(map(json.loads, lines), lambda line: line[0]):
        model = TABLES[table]
        fields = exported_fields(model)
        references = {
            name: to for name, field in fields.items() if isinstance(to := field.related_model, type)
        }
        for batch in _batches(alike, ROWS):
            rows = [_row(model, values, place, ids) for _, values, place in batch]
            to_come[model] -= {row.pk for row in rows}
            awaited -= {(model, row.pk) for row in rows}
            for name, target in references.items():
                awaited |= {(target, pk) for pk in {getattr(row, name) for row in rows} & to_come[target]}
            values = to_json([{name: getattr(row, name) for name in fields} for row in rows])
            yield json.dumps({"table": table, "rows": values.decode(), "is_whole": not awaited}) + "\n"
    if to_come[Recording]:
        raise Invalid("Nothing was restored: a trajectory has no recording.")


def _row(model: type[Model], values: dict[str, Any], place: str, ids: Ids) -> Model:
    try:
        row = build(model, values, ids)
    except Invalid as error:
        raise Invalid(f"Nothing was restored, because of {place}: {error}") from None
    if isinstance(row, Job) and row.status == Status.PROCESSING:
        row.status = Status.QUEUED
    return row


def _batches(items: Iterator[Any], size: int) -> Iterator[list[Any]]:
    while batch := list(islice(items, size)):
        yield batch
