"""The whole bank as JSON Lines: a header, and then one line for each row."""

import uuid
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction
from django.db.models import Model, QuerySet
from pydantic_core import to_json

from memories.db.tables import FORMAT_VERSION, TABLES, exported_fields
from memories.formats.bank_export import FORMAT
from memories.models import Bank, Continuation, Recording


def export_lines(bank: Bank) -> Iterator[bytes]:
    """Yield a consistent snapshot of the bank, whatever is written meanwhile."""
    outermost = not connection.in_atomic_block
    with transaction.atomic():
        if outermost:
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield _line(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            id=uuid.uuid4(),
            bank=Bank.objects.values("name", "overrides", "salt", "experiment", "release").get(id=bank.id),
            rows=sum(_rows(bank, model).count() for model in TABLES.values()),
        )
        continued = set(Continuation.objects.values_list("recording", flat=True))
        for table, model in TABLES.items():
            for row in _rows(bank, model).values(*exported_fields(model)).iterator(chunk_size=100):
                if model is Recording and row["trajectory_id"] in continued:
                    row["data"] = Recording.objects.get(pk=row["trajectory_id"]).whole()
                yield _line(table=table, row=row)


def _rows(bank: Bank, model: type[Model]) -> QuerySet[Any]:
    if model is Recording:
        return Recording.objects.filter(trajectory__bank=bank)
    return model._default_manager.filter(bank=bank).order_by("created_at")


def _line(**content: object) -> bytes:
    return to_json(content) + b"\n"
