"""Postgres triggers, declared beside constraints so that migrations carry them. Migrations name this file."""

from typing import Any

from django.db.models import BaseConstraint

CREATE = """
    CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} END $$;
    CREATE TRIGGER {name} {when} EXECUTE FUNCTION {name}()
"""


class Trigger(BaseConstraint):
    def __init__(self, *, name: str, when: str, body: str) -> None:
        super().__init__(name=name)
        self.when, self.body = (" ".join(text.split()) for text in (when, body))

    def constraint_sql(self, model: Any, schema_editor: Any) -> Any:
        schema_editor.deferred_sql.append(self.create_sql(model, schema_editor))

    def create_sql(self, model: Any, schema_editor: Any) -> Any:
        return CREATE.format(**vars(self))

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return f"DROP FUNCTION {self.name} CASCADE"

    def validate(self, *arguments: Any, **options: Any) -> None:
        """A trigger refuses no row."""

    def deconstruct(self) -> Any:
        path, arguments, options = super().deconstruct()
        return path, arguments, {**options, "when": self.when, "body": self.body}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trigger) and self.deconstruct() == other.deconstruct()
