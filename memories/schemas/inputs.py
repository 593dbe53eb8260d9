"""Validated inputs, shared by the API, the pages, the commands and imports."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, Self, TypeVar
from uuid import UUID

from django.conf import settings
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from memories.errors import Invalid
from memories.rules.redaction import redact
from memories.schemas.fields import (
    Content,
    Domain,
    GivenName,
    GivenText,
    Kind,
    KindOrExample,
    LongText,
    Moment,
    Name,
    Note,
    OutcomeName,
    Solution,
    Tags,
    TaskText,
    Title,
)
from memories.transcript import Transcript

M = TypeVar("M", bound=BaseModel)

MAX_ERRORS = 10

_FREE_TEXT = {"query", "task", "source_task", "feedback", "summary", "note", "context_a", "context_b"}
_FREE_TEXT |= {"title", "description", "content", "context", "lessons", "merged", "solution", "source_tasks"}


class Malformed(Invalid):
    """Input that a schema refuses. The message is for programmers; a page words the `errors` itself."""

    def __init__(self, errors: Sequence[Mapping[str, Any]]) -> None:
        super().__init__(explain(errors))
        self.errors = errors


def parse(model: type[M], data: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise Malformed(error.errors()) from None


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as sentences that name the field and never repeat its value."""
    sentences = []
    for error in islice(errors, MAX_ERRORS):
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
        message = "Unknown field" if error["type"] == "extra_forbidden" else error["msg"]
        sentences.append(f"{field[:200].lstrip('.') or 'body'}: {message.removeprefix('Value error, ')}")
    return "; ".join(sentences) + "."


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        unknown = islice((key for key in data if key not in fields), MAX_ERRORS)  # each becomes an error
        given = [key for key in fields if data.get(key) is not None]
        return {key: data[key] for key in (*given, *unknown)}

    def redacted(self, fields: list[str]) -> Self:
        """A copy with the bank's `redact_fields` applied to its free text. Validators lack the bank."""

        def redacted(value: Any) -> Any:
            if isinstance(value, list):
                return [redacted(item) for item in value]
            if isinstance(value, Input):
                return value.redacted(fields)
            return value and redact(value, fields=fields)

        if not fields:
            return self
        return self.model_copy(update={name: redacted(value) for name, value in self if name in _FREE_TEXT})


class Call(Input):
    name: Name
    arguments: dict[str, Any] = {}


class Query(Input):
    query: GivenText
    domain: Domain = ""
    scope: Literal["family", "domain", "bank"] = "family"
    agent: Name = Field("", description="Who asks.")
    from_agent: Name = Field("", description="Only lessons that came from this agent.")
    kind: KindOrExample | None = None
    tags: Tags = Field([], description="Only lessons that have all of these.")
    task_id: Name = ""
    external_id: Name = Field("", description="The id that this conversation's run will have.")
    subject_id: Name = ""
    matts_id: UUID | None = Field(None, description="In sequence, the earlier attempts' lessons come first.")
    trigger: Literal["task", "error"] = "task"
    result_of: Call | None = Field(
        None,
        description="`query` is this call's result. Unless it is an error, there is no lesson or receipt.",
    )
    k: int = Field(3, ge=1, le=50)
    examples: int = Field(2, ge=0, le=5, description="The most worked examples to give.")
    repeat: bool = Field(False, description="Also give what this external_id was already shown.")
    exclude_own_task: bool = Field(False, description="Leave out what only runs of this task_id taught.")
    max_tokens: int = Field(800, ge=1, le=100_000)
    preview: bool = Field(False, description="Leave no receipt, and never hold out.")

    @model_validator(mode="after")
    def _knows_its_task(self) -> Self:
        if self.exclude_own_task and not self.task_id:
            raise ValueError("exclude_own_task needs a task_id")
        return self


class Lesson(Input):
    title: Title
    content: Content
    kind: Kind = "strategy"
    description: Note = ""
    context: Note = Field("", description="When the lesson applies.")
    tags: Tags = []


class NewMemory(Lesson):
    domain: Domain = ""
    agent: Name = ""
    source_task: TaskText = ""
    always: bool = Field(
        False, description="Serve it for every task in its domain. For reviewers and admins."
    )


class Guardrail(Input):
    """What is left out is worded by rules."""

    title: Title | None = None
    content: Content | None = None
    context: Note | None = Field(None, description="When it applies.")


class MemoryEdit(Input):
    title: Title | None = None
    content: Content | None = None
    kind: Kind | None = None
    description: Note | None = None
    context: Note | None = None
    domain: Domain | None = None
    tags: Tags | None = None
    pinned: bool | None = None
    always: bool | None = None
    revision: int | None = Field(None, description="The revision that was edited; a stale one is a 409.")


class Usage(Input):
    input_tokens: int | None = Field(None, ge=0, le=10**15)
    output_tokens: int | None = Field(None, ge=0, le=10**15)
    cost: float | None = Field(None, ge=0, le=1e15)


class Record(Input):
    """What an agent did, in one of three forms."""

    messages: list[Any] | None = Field(
        None,
        max_length=settings.MAX_MESSAGES,
        description="Those of a provider or a framework, in any mix.",
    )
    log: str | None = Field(None, description="Plain text, instead of messages.")
    transcript: Transcript | None = Field(None, description="The typed form, instead of messages.")

    @field_validator("transcript", mode="before")
    @classmethod
    def _not_too_long(cls, given: Any) -> Any:
        steps = given.get("steps") if isinstance(given, dict) else getattr(given, "steps", None)
        if isinstance(steps, list) and len(steps) > settings.MAX_MESSAGES:
            raise ValueError(f"It has more than {settings.MAX_MESSAGES:,} steps")
        return given


class NewRun(Record):
    task: TaskText = ""
    task_id: Name = ""
    external_id: Name = ""
    subject_id: Name = ""
    domain: Domain = ""
    agent: Name = ""
    model: Name = ""
    version: Name = Field("", description="The release of the agent, or of its prompt.")
    refs: list[GivenName] = Field([], max_length=100, description="Names for what it made, such as commits.")
    outcome: OutcomeName | None = None
    aborted: bool = Field(False, description="It ended for a reason outside the task, such as an outage.")
    feedback: LongText = ""
    solution: Solution = ""
    usage: Usage | None = None
    retrieval_ids: list[UUID] = Field([], max_length=1000)
    matts_id: UUID | None = None
    lessons: list[Lesson] = Field([], max_length=20)
    started_at: Moment | None = None
    duration_ms: float | None = Field(None, ge=0, le=1e15)
    metadata: dict[str, Any] = {}

    @model_validator(mode="after")
    def _one_record(self) -> Self:
        if sum(given is not None for given in (self.messages, self.log, self.transcript)) != 1:
            raise ValueError("send exactly one of messages and log")
        return self


class Report(Input):
    outcome: OutcomeName
    feedback: LongText = ""
    solution: Solution = ""

    @property
    def said(self) -> dict[str, str]:
        """What it says of the run, without the fields by which a subclass names the run."""
        return self.model_dump(include=set(Report.model_fields))


class LateReport(Report):
    external_id: Name = ""
    ref: Name = Field("", description="In place of `external_id`: every run that has it, now or later.")

    @model_validator(mode="after")
    def _names_its_runs(self) -> Self:
        if bool(self.external_id) == bool(self.ref):
            raise ValueError("give either external_id or ref")
        return self


class NewOutcome(Input):
    outcome: OutcomeName
    impact: float = Field(1, ge=0, le=1)
    description: Note = ""
    context: Note = ""
    task_id: Name = ""
    external_id: Name = Field("", description="Names the run, so that a repeated report counts once.")
    occurred_at: Moment | None = None


class MergedLesson(Input):
    title: Title
    content: Content
    context: Note | None = Field(None, description="When it applies. By default, the conditions of both.")
    domain: Domain | None = Field(None, description="By default, the nearest one that covers both.")


class Ruling(Input):
    decision: Literal["keep_a", "keep_b", "keep_both", "merge", "retire_both"]
    note: Note = ""
    context_a: Note = ""
    context_b: Note = ""
    compatible: bool = Field(
        False, description="With `keep_both`: they do not contradict, and so need no conditions."
    )
    merged: MergedLesson | None = None

    @model_validator(mode="after")
    def _merge_has_a_text(self) -> Self:
        if self.decision == "merge" and not self.merged:
            raise ValueError("a merge needs merged, with its title and content")
        return self
