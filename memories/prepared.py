"""Prepared statements with binary results, for what runs on every retrieval or run, and bulk copying.

The ORM takes longer to build one of these than Postgres takes to answer it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model
from django.db.models.base import ModelState
from numpy.typing import NDArray
from psycopg.adapt import Dumper
from psycopg.pq import Format

M = TypeVar("M", bound=Model)
MOST_CURSORS = 64


class Half:
    """A vector in pgvector's binary form of `halfvec`: its size, a spare word, and big-endian halves."""

    def __init__(self, vector: NDArray[np.float32]) -> None:
        self.packed = len(vector).to_bytes(2) + b"\0\0" + vector.astype(">f2").tobytes()

    @staticmethod
    def unpack(packed: bytes) -> NDArray[np.float32]:
        return np.frombuffer(packed, ">f2", offset=4).astype(np.float32)


class _HalfDumper(Dumper):
    """It names no type, since an extension's has no fixed id. The statement's cast tells the server."""

    format = Format.BINARY

    def dump(self, obj: Half) -> bytes:
        return obj.packed


class _Prepared(NamedTuple):
    cursor: psycopg.RawCursor[Any]
    query: bytes
    names: list[str]


def fetch(statement: str, params: Mapping[str, object]) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    database.ensure_connection()
    with database.wrap_database_errors:
        cursor, query, names = _prepared(database.connection, statement)
        return cursor.execute(query, [params[name] for name in names], prepare=True).fetchall()


def _prepared(raw: psycopg.Connection[Any], statement: str) -> _Prepared:
    """Kept with the connection: a cursor that is given the same query again reuses its converters."""
    kept: dict[str, _Prepared] = vars(raw).setdefault("kept_cursors", {})
    if statement not in kept:
        if len(kept) == MOST_CURSORS:
            kept.clear()
        cursor = psycopg.RawCursor(raw)
        cursor.format = Format.BINARY
        cursor.adapters.register_dumper(Half, _HalfDumper)
        # Numbered here and once, since psycopg would parse a long statement anew for each call.
        numbers: dict[str, str] = defaultdict(lambda: f"${len(numbers) + 1}")
        kept[statement] = _Prepared(cursor, (statement % numbers).encode(), list(numbers))
    return kept[statement]


def copy(model: type[Model], types: Mapping[str, str], rows: Iterable[Sequence[object]]) -> None:
    """Insert many rows at once. `types` says how to send each column; a packed `Half` goes as `bytea`."""
    statement = f"COPY {model._meta.db_table} ({', '.join(types)}) FROM STDIN (FORMAT BINARY)"
    with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as stream:
        stream.set_types(list(types.values()))
        for row in rows:
            stream.write_row(row)


@cache
def columns(model: type[Model], alias: str) -> str:
    return ", ".join(f'{alias}."{field.column}"' for field in model._meta.concrete_fields)


def instance(model: type[M], values: Sequence[Any]) -> M:
    """From the first of these values, which a statement selected with `columns`. As if unpickled."""
    row = model.__new__(model)
    vars(row).update(zip(_attributes(model), values, strict=False), _state=ModelState())
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


@cache
def _attributes(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]
