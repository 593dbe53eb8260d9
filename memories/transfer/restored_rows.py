"""Validating one row of an export, which is untrusted input."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db.models import Field, JSONField, Model
from pydantic import BaseModel

from memories.db.tables import exported_fields, holds_text
from memories.errors import Invalid
from memories.models import Finding, Recording
from memories.rules.redaction import Redactor, clean, redact_json
from memories.rules.redaction.known import KnownSecrets
from memories.rules.text import ROW_ID
from memories.rules.traces import Insight
from memories.schemas.inputs import Lesson, parse
from memories.transcript import Transcript

_QUOTING_IDS = {"trial", "task", "insights", "details"}


class _Recorded(BaseModel):
    data: Transcript
    metadata: dict[str, Any]
    lessons: list[Lesson]
    insights: list[Insight]


def build(
    model: type[Model], row: Mapping[str, Any], ids: Mapping[type[Model], Mapping[UUID, UUID]]
) -> Model:
    """Return an unsaved row. `ids` maps exported ids to local ones; the row may refer to no others."""
    fields = _fields(model)
    if unknown := row.keys() - fields.keys():
        raise Invalid(f"{min(unknown)}: Unknown field. The export may be from a newer release.")
    values = {}
    for name, value in row.items():
        try:
            values[name] = _translated(fields[name], _checked(fields[name], value), ids)
        except (ValidationError, TypeError, ValueError, AttributeError):
            raise Invalid(f"{name}: The value is not valid.") from None
    built = model(**values)
    if isinstance(built, Recording):
        parse(_Recorded, {name: getattr(built, name) for name in _Recorded.model_fields})
    if isinstance(built, Finding):
        # `variant` may repeat a secret in `details` that an earlier release failed to redact.
        known = KnownSecrets()
        Redactor(known=known).json(row.get("details"))
        built.variant = known.remove_from(built.variant or "")
    return built


_fields = cache(exported_fields)


def _checked(field: "Field[Any, Any]", value: Any) -> Any:
    if value is None:
        return None
    if isinstance(field, ArrayField):
        return [_checked(field.base_field, item) for item in value]
    if isinstance(field, JSONField) and field.has_default() and type(value) is not type(field.get_default()):
        raise TypeError
    value = field.to_python(value)
    if field.choices and value != field.get_default() and value not in dict(field.flatchoices):
        raise ValueError
    if holds_text(field):
        return redact_json(value)
    return clean(value) if isinstance(value, str) else value


def _translated(field: "Field[Any, Any]", value: Any, ids: Mapping[type[Model], Mapping[UUID, UUID]]) -> Any:
    target = field.related_model or (field.model if field.primary_key else None)
    if isinstance(target, type) and value is not None:
        if value not in ids[target] and getattr(field, "db_constraint", True):
            raise Invalid(f"{field.attname}: It points at a row that is not in the export.")
        return ids[target].get(value)
    if field.name in _QUOTING_IDS or field.name in ("memory_ids", "target_id"):
        return _with_new_ids(value, ids)
    return value


def _with_new_ids(value: Any, ids: Mapping[type[Model], Mapping[UUID, UUID]]) -> Any:
    match value:
        case UUID():
            return next((table[value] for table in ids.values() if value in table), None)
        case str():
            return ROW_ID.sub(lambda found: str(_with_new_ids(UUID(found[0]), ids) or found[0]), value)
        case list():
            renamed = ((item, _with_new_ids(item, ids)) for item in value)
            return [new for old, new in renamed if new is not None or old is None]
        case dict():
            return {key: _with_new_ids(item, ids) for key, item in value.items()}
    return value
