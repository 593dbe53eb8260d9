from collections.abc import Iterator

from django.apps import apps
from django.db import connection
from django.db.models import Model

from memories.access.banks import existing_bank
from memories.db.locks import writing
from memories.errors import Invalid
from memories.models import Bank
from memories.models.tallies import Tallied


def delete_bank(name: str) -> None:
    """Delete a bank and all its rows, or nothing. People keep their accounts and their other banks."""
    if not name.strip():
        raise Invalid("Name the bank to delete.")
    bank = existing_bank(name)
    with writing(bank), connection.cursor() as cursor:
        # Deleting the bank's row first blocks writers that do not take the bank's write lock.
        cursor.execute("DELETE FROM memories_bank WHERE id = %s", [bank.id])
        for statement in _deletions():
            cursor.execute(statement, [bank.id])


def _deletions() -> Iterator[str]:
    """One DELETE per table, since Django's cascade loads every row. Foreign keys are checked at commit."""
    models = list(apps.get_app_config("memories").get_models())
    owned = [model for model in models if Bank in _parents(model)]
    for model in models:
        for parent in owned if model not in owned else ():
            if column := _parents(model).get(parent):
                rows = f"SELECT id FROM {parent._meta.db_table} WHERE bank_id = %s"
                yield f"DELETE FROM {model._meta.db_table} WHERE {column} IN ({rows})"
    for model in sorted(owned, key=lambda model: issubclass(model, Tallied)):  # deleting adds tallies
        yield f"DELETE FROM {model._meta.db_table} WHERE bank_id = %s"


def _parents(model: type[Model]) -> dict[object, str | None]:
    return {field.related_model: field.column for field in model._meta.fields if field.is_relation}
