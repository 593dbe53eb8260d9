"""Plain SQL for hot paths, where the ORM takes longer to build a query than Postgres takes to run it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import psycopg
from django.contrib.postgres.expressions import ArraySubquery
from django.db import connection
from django.db.models import BooleanField, F, Func, Model, QuerySet
from psycopg.rows import class_row, tuple_row
from psycopg.types.json import Jsonb
from pydantic_core import to_json


def fetch(statement: str, params: Mapping[str, object], *, into: type | None = None) -> list[Any]:
    """Run a prepared statement. Rows are tuples, or instances of `into` filled by column name."""
    connection.ensure_connection()
    rows = class_row(into) if into else tuple_row
    # Django's own cursors put the values into the statement's text, so they cannot prepare it.
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection, row_factory=rows) as cursor:
        return cursor.execute(statement, params, prepare=True, binary=True).fetchall()


def as_json(value: object) -> Jsonb:
    """A parameter of type jsonb. It may hold ids and times."""
    return Jsonb(value, dumps=to_json)


def copy(model: type[Model], types: Mapping[str, str], rows: Iterable[Sequence[object]]) -> None:
    """Insert many rows at once. `types` gives each column's name and the Postgres type to send it as."""
    statement = f"COPY {model._meta.db_table} ({', '.join(types)}) FROM STDIN (FORMAT BINARY)"
    with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as stream:
        stream.set_types(list(types.values()))
        for row in rows:
            stream.write_row(row)


def columns(model: type[Model], alias: str) -> str:
    """All of a model's columns, in the order that `Model.from_db` takes them."""
    return ", ".join(f'{alias}."{field.column}"' for field in model._meta.concrete_fields)


class _Among(Func):
    template, arg_joiner, output_field = "%(expressions)s)", " = ANY(", BooleanField()


def among(rows: QuerySet[Any], field: str = "trajectory") -> Func:
    """SQL `field = ANY(the rows' ids)`, which uses the index. With IN, Postgres would scan the table."""
    return _Among(F(field), ArraySubquery(rows.values("id")))
