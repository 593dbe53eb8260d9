"""Reading and writing whole rows by prepared statements, for the path that every run takes.

For queries this simple, the ORM's own work takes three times as long as the rest.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model

from memories.db.sql import as_json, columns, fetch

M = TypeVar("M", bound=Model)

SELECT = "SELECT {columns} FROM {table} found WHERE {condition}"
INSERT = """
    INSERT INTO {table} ({names}) SELECT {names} FROM jsonb_populate_recordset(NULL::{table}, %(rows)s)
    RETURNING 1
"""
UPDATE = """
    UPDATE {table} SET ({names}) = (SELECT {names} FROM jsonb_populate_record(NULL::{table}, %(row)s))
    WHERE {key} = %(key)s RETURNING 1
"""


def select(model: type[M], condition: str, **params: object) -> list[M]:
    """`condition` is the SQL after WHERE."""
    rows = fetch(_selection(model, condition), params)
    return [model.from_db(DEFAULT_DB_ALIAS, (), row) for row in rows]


def of_run(model: type[M], run: Model) -> list[M]:
    """The rows that point at a run, oldest first."""
    return select(model, "trajectory_id = %(run)s ORDER BY created_at", run=run.pk)


def with_digests(model: type[M], bank: Model, domain: str, digests: Iterable[str]) -> list[M]:
    condition = "bank_id = %(bank)s AND domain = %(domain)s AND digest = %(digest)s"
    return [
        row for each in digests for row in select(model, condition, bank=bank.pk, domain=domain, digest=each)
    ]


def insert(rows: Iterable[Model]) -> None:
    """Store new rows of one model, which must have their ids."""
    if rows := list(rows):
        names, table = _written(type(rows[0])), rows[0]._meta.db_table
        values = as_json([{name: getattr(row, name) for name in names} for row in rows])
        fetch(INSERT.format(table=table, names=_quoted(names)), {"rows": values})
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(row: Model, **changes: Any) -> None:
    """Set fields, here and in the database."""
    for name, value in changes.items():
        setattr(row, name, value)
    names = [field.attname for field in row._meta.concrete_fields if {field.name, field.attname} & {*changes}]
    statement = UPDATE.format(table=row._meta.db_table, names=_quoted(names), key=row._meta.pk.attname)
    fetch(statement, {"row": as_json({name: getattr(row, name) for name in names}), "key": row.pk})


@cache
def _selection(model: type[Model], condition: str) -> str:
    return SELECT.format(columns=columns(model, "found"), table=model._meta.db_table, condition=condition)


@cache
def _written(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if not field.generated]


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
