"""Storing paired trials. Of an attempt, only its outcome and counts are kept."""

from typing import Any, Self
from uuid import UUID

from pydantic import Field, model_validator

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.errors import Conflict, Invalid
from memories.ingest.runs import read_transcript
from memories.models import Evaluation, Trial
from memories.rules.text import shorten
from memories.rules.traces import count_tools, with_patterns
from memories.schemas.fields import Domain, GivenName, GivenText, Label, Name, OutcomeName
from memories.schemas.inputs import Input, Record, Usage

MOST_TASKS, MOST_TASK_CHARS = 10_000, 500


class Attempt(Record):
    outcome: OutcomeName
    usage: Usage = Usage()
    duration_ms: float | None = Field(None, ge=0, le=1e15)


class NewTrial(Input):
    task: GivenText
    task_id: GivenName = Field(description="A second trial with the same id replaces the first.")
    group: Name = Field("", description="Tasks that share one, such as rewordings, count as one.")
    subject_id: Name = ""
    with_memory: Attempt
    without_memory: Attempt


class NewEvaluation(Input):
    name: Label = ""
    domain: Domain = ""
    agent: Name = ""
    planned: int = Field(
        0, ge=0, le=MOST_TASKS, description="How many tasks it is to have, to show progress."
    )
    trials: list[NewTrial] = Field([], max_length=MOST_TASKS)

    @model_validator(mode="after")
    def _each_task_once(self) -> Self:
        if len({trial.task_id for trial in self.trials}) < len(self.trials):
            raise ValueError("two trials have the same task_id")
        return self


def open_evaluation(actor: Actor, sent: NewEvaluation) -> Evaluation:
    trials = [_trial(actor, trial) for trial in sent.trials]
    with writing(actor.bank):
        evaluation = Evaluation.objects.create(**actor.stamp, **sent.model_dump(exclude={"trials"}))
        Trial.objects.bulk_create(Trial(evaluation=evaluation, **trial) for trial in trials)
        audit.record(actor, "evaluation.opened", evaluation)
    return evaluation


def add_trial(actor: Actor, evaluation_id: UUID, sent: NewTrial) -> Trial:
    facts = _trial(actor, sent)
    with writing(actor.bank):
        evaluation = Evaluation.of(actor.bank).find(evaluation_id)
        if evaluation.trials.exclude(task_id=sent.task_id).count() >= MOST_TASKS:
            raise Conflict(f"An evaluation has at most {MOST_TASKS:,} tasks.")
        return evaluation.trials.update_or_create(task_id=sent.task_id, defaults=facts)[0]


def delete_evaluation(actor: Actor, evaluation_id: UUID) -> None:
    with writing(actor.bank):
        evaluation = Evaluation.of(actor.bank).find(evaluation_id)
        audit.record(actor, "evaluation.deleted", evaluation)
        evaluation.delete()


def _trial(actor: Actor, sent: NewTrial) -> dict[str, Any]:
    return {
        **actor.stamp,
        "task": shorten(sent.redacted(actor.bank.settings.redact_fields).task, MOST_TASK_CHARS),
        "task_id": sent.task_id,
        "group": sent.group,
        "subject": actor.bank.hash_subject(sent.subject_id),
        **{arm: _measured(actor, arm, getattr(sent, arm)) for arm in ("with_memory", "without_memory")},
    }


def _measured(actor: Actor, arm: str, attempt: Attempt) -> dict[str, Any]:
    """Return the attempt's figures. One that was not told is null, and not 0."""
    try:
        transcript = with_patterns(read_transcript(attempt), actor.bank.settings.error_patterns)
    except Invalid as fault:
        raise Invalid(f"{arm}.{fault}") from None
    counts, tokens = count_tools(transcript), (attempt.usage.input_tokens, attempt.usage.output_tokens)
    return {
        "success": attempt.outcome == "success",
        "tool_calls": counts.tool_calls if transcript.steps else None,
        "tool_errors": counts.tool_errors if transcript.steps else None,
        "tokens": None if tokens == (None, None) else sum(filter(None, tokens)),
        "duration_ms": attempt.duration_ms,
    }
