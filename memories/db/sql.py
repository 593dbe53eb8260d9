"""Prepared statements with binary results, for what runs on every retrieval or run, and bulk copying.

The ORM takes longer to build one of these than Postgres takes to answer it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import count
from typing import Any, TypeVar

import numpy as np
import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model
from django.db.models.base import ModelState
from numpy.typing import NDArray
from psycopg.adapt import Dumper, PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

M = TypeVar("M", bound=Model)
MOST_STATEMENTS = 100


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


class _Statements:
    """One connection's prepared statements. They go straight to libpq, since a cursor's layers are slow.

    Python handles no signal while one runs, so they are for quick work only.
    """

    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        raw.adapters.register_dumper(Half, _HalfDumper)
        self._libpq, self._converter = raw.pgconn, Transformer(raw)
        self._names: dict[tuple[bytes, tuple[int, ...] | None], bytes] = {}
        self._numbers = count()

    def run(self, query: bytes, params: list[object]) -> list[Any]:
        converter = self._converter
        values: Any = converter.dump_sequence(params, [PyFormat.AUTO] * len(params))
        name = self._names.get((query, converter.types)) or self._prepare(query, converter.types)
        result = self._libpq.exec_prepared(name, values, converter.formats, Format.BINARY)
        converter.set_pgresult(self._checked(result))
        return converter.load_rows(0, result.ntuples, tuple)

    def _prepare(self, query: bytes, types: tuple[int, ...] | None) -> bytes:
        if len(self._names) == MOST_STATEMENTS:
            self._checked(self._libpq.exec_(b"DEALLOCATE ALL"))
            self._names.clear()
        name = b"prepared_%d" % next(self._numbers)
        self._checked(self._libpq.prepare(name, query, types))
        self._names[query, types] = name
        return name

    def _checked(self, result: PGresult) -> PGresult:
        if result.status != ExecStatus.FATAL_ERROR:
            return result
        # An error with no SQLSTATE is libpq's own. It may report a lost connection before it marks it as bad.
        if self._libpq.status == ConnStatus.BAD or not result.error_field(DiagnosticField.SQLSTATE):
            raise psycopg.OperationalError(result.get_error_message())
        raise error_from_result(result)


def fetch(statement: str, params: Mapping[str, object]) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    database.ensure_connection()
    raw, (query, names) = database.connection, _numbered(statement)
    with database.wrap_database_errors:
        if not raw.autocommit and raw.pgconn.transaction_status == TransactionStatus.IDLE:
            raw.execute("")  # psycopg begins a transaction only with the first query that it is given
        if "statements" not in vars(raw):
            raw.statements = _Statements(raw)
        statements: _Statements = raw.statements
        return statements.run(query, [params[name] for name in names])


@lru_cache(maxsize=512)
def _numbered(statement: str) -> tuple[bytes, list[str]]:
    """The statement with $1, $2 and so on for its parameters, and their names in that order."""
    numbers: dict[str, str] = defaultdict(lambda: f"${len(numbers) + 1}")
    return (statement % numbers).encode(), list(numbers)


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
