"""The types of what users send. Text is cleaned and redacted here, before any other code sees it."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from django.conf import settings
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from memories.rules import domains
from memories.rules.redaction import clean, redact
from memories.rules.text import abridge

MAX_TASK_CHARS = 20_000
# A task or query is cut to this size before redaction. A secret that the cut splits may escape redaction,
# but far less than this is kept in the end, so the text around the cut is dropped.
MAX_READ_CHARS = 200_000


def _cleaned(value: Any) -> Any:
    return clean(value).strip() if isinstance(value, str) else value


def _bounded(value: Any) -> Any:
    return abridge(value, MAX_READ_CHARS) if isinstance(value, str) else value


def _cleaned_id(value: Any) -> Any:
    return str(value) if type(value) is int else _cleaned(value)


def _in_utc(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 9000:
        raise ValueError("the year must be between 1900 and 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _distinct(tags: list[str]) -> list[str]:
    return list(dict.fromkeys(tag for tag in tags if tag))


_CLEAN, _REDACT = BeforeValidator(_cleaned), AfterValidator(redact)

# Callers' identifiers are never redacted, or different ones would collide.
Name = Annotated[str, StringConstraints(max_length=300), BeforeValidator(_cleaned_id)]
GivenName = Annotated[str, StringConstraints(min_length=1, max_length=300), BeforeValidator(_cleaned_id)]
Domain = Annotated[str, StringConstraints(max_length=200), _CLEAN, AfterValidator(domains.normalize)]

Title = Annotated[str, StringConstraints(min_length=1, max_length=settings.MAX_TITLE_CHARS), _CLEAN, _REDACT]
Label = Annotated[str, StringConstraints(max_length=settings.MAX_TITLE_CHARS), _CLEAN, _REDACT]
Content = Annotated[
    str, StringConstraints(min_length=1, max_length=settings.MAX_CONTENT_CHARS), _CLEAN, _REDACT
]
Note = Annotated[str, StringConstraints(max_length=settings.MAX_CONTENT_CHARS), _CLEAN, _REDACT]
Solution = Annotated[Note, Field(description="What should have been done. It becomes a worked example.")]
LongText = Annotated[str, _CLEAN, _REDACT]
TaskText = Annotated[LongText, BeforeValidator(_bounded)]
GivenText = Annotated[str, StringConstraints(min_length=1), _CLEAN, _REDACT, BeforeValidator(_bounded)]
Tags = Annotated[
    list[Annotated[str, StringConstraints(max_length=300), _CLEAN, _REDACT]],
    Field(max_length=50),
    AfterValidator(_distinct),
]
Moment = Annotated[datetime, AfterValidator(_in_utc)]

Kind = Literal["strategy", "guardrail", "reflection"]
KindOrExample = Literal["strategy", "guardrail", "reflection", "example"]
OutcomeName = Literal["success", "failure"]
