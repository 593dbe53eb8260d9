"""Applying the current redaction rules to one stored row, without saving it."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from django.db.models import Model

from memories.db.tables import KEYS, TALLIES, holds_text
from memories.formats.otel.operations import Operation
from memories.models import Memory, Recording, Revision, Span
from memories.rules.redaction import Redactor
from memories.rules.redaction.steps import rewrite_step
from memories.transcript import Step, Transcript

# Matches a signature's leading names, so that `v1:error:set_password:timeout` is not taken for a password.
_NAMES_OF_A_KEY = re.compile(r"(?:[\w.+-]+:(?! ))*")
_TOOL_OF_A_TITLE = re.compile(r"(?:[\w.+-]+: )?")


def text_of(row: Model) -> dict[str, Any]:
    return {name: getattr(row, name) for name in _columns(type(row))}


def redacted_columns(row: Model, redactor: Redactor) -> dict[str, Any]:
    """The columns that would change, with their new values."""
    stored = text_of(row)
    redacted = {name: _redacted(row, name, value, redactor) for name, value in stored.items() if value}
    return {name: value for name, value in redacted.items() if value != stored[name]}


@cache
def _columns(model: type[Model]) -> list[str]:
    fields = (field for field in model._meta.concrete_fields if not field.choices)
    return [field.name for field in fields if holds_text(field) or field.name in KEYS | TALLIES]


def _redacted(row: Model, name: str, value: Any, redactor: Redactor) -> Any:
    if name in KEYS | TALLIES:
        return _mapped(value, lambda key: _after(_NAMES_OF_A_KEY, key, redactor))
    match row, name:
        case Recording(), "data":
            transcript = Transcript.model_validate(value)
            redacted = transcript.model_copy(update={"steps": _steps(transcript.steps, redactor)})
            return value if redacted == transcript else redacted.model_dump(mode="json")
        case Recording(), "metadata":
            return redactor.json(value)
        case Span(), "data":
            return _span(value, redactor)
        case Memory() | Revision(), "title" if redactor.text(value) != value and _is_rule_made(row):
            return _after(_TOOL_OF_A_TITLE, value, redactor)
        case _, "tags":
            return list(dict.fromkeys(map(redactor.text, value)))
    # The keys in any other JSON are ours, so the bank's `redact_fields` do not apply to them.
    return _mapped(value, redactor.text)


def _is_rule_made(row: Memory | Revision) -> bool:
    return Memory.objects.filter(id=getattr(row, "memory_id", row.id)).exclude(signature="").exists()


def _after(start: re.Pattern[str], text: str, redactor: Redactor) -> str:
    """Redact a text. In the prefix that `start` matches, remove only known secrets."""
    kept = found[0] if (found := start.match(text)) else ""
    return redactor.without_known(kept) + redactor.text(text.removeprefix(kept))


def _span(data: str, redactor: Redactor) -> str:
    operation = Operation.model_validate_json(data)
    redacted = operation.model_copy(deep=True)
    redacted.inputs, redacted.outputs = (
        _steps(operation.inputs, redactor),
        _steps(operation.outputs, redactor),
    )
    redacted.model = redactor.text(operation.model)
    for evaluation in redacted.evaluations:
        evaluation.name, evaluation.explanation = map(
            redactor.text, (evaluation.name, evaluation.explanation)
        )
    return data if redacted.model_dump() == operation.model_dump() else redacted.model_dump_json()


def _steps(steps: list[Step], redactor: Redactor) -> list[Step]:
    return [rewrite_step(step, redactor.text, redactor.json) for step in steps]


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
