"""An agent's reports on its work session."""

from dataclasses import asdict
from typing import Literal
from uuid import UUID

from pydantic import Field

from memories.access import audit
from memories.access.actors import Actor
from memories.lessons.adding import add_memories
from memories.models import Checkpoint, Memory
from memories.rules import domains
from memories.rules.checkpoints import Decision, decide
from memories.rules.text import shorten
from memories.schemas.fields import Content, Domain, GivenName, Name
from memories.schemas.inputs import Input, NewMemory
from memories.schemas.outputs import Output


class NewCheckpoint(Input):
    session_id: GivenName
    quality_score: float = Field(ge=0, le=100)
    summary: Content
    phase: Literal["start", "checkpoint", "end"] = "checkpoint"
    manual: bool = Field(False, description="A person asked for this checkpoint.")
    project: Name = ""
    domain: Domain = Field("", description="Where a kept summary goes; the project's name by default.")


class CheckpointOut(Output):
    stored: bool
    reason: str
    tags: list[str]
    message: str
    memory_id: UUID | None


def checkpoint(actor: Actor, sent: NewCheckpoint) -> CheckpointOut:
    """Store the score. Also store the summary as a reflection if the bank's settings say so."""
    sent = sent.redacted(actor.bank.settings.redact_fields)
    session = Checkpoint.of(actor.bank).filter(session_id=sent.session_id).order_by("-created_at")
    decision = decide(
        actor.bank.settings.checkpoints,
        score=sent.quality_score,
        previous=session.values_list("quality_score", flat=True).first(),
        phase=sent.phase,
        manual=sent.manual,
        project=sent.project,
    )
    memory = _reflect(actor, sent, decision) if decision.stored else None
    kept = sent.model_dump(include={"session_id", "quality_score", "phase", "project"})
    row = Checkpoint.objects.create(**actor.stamp, **kept, reason=decision.reason, memory=memory)
    audit.record(actor, "checkpoint.reported", row, reason=decision.reason)
    return CheckpointOut(**asdict(decision), memory_id=memory.id if memory else None)


def _reflect(actor: Actor, sent: NewCheckpoint, decision: Decision) -> Memory:
    reflection = NewMemory.model_construct(
        kind="reflection",
        title=shorten(sent.summary, 120),
        description=decision.message,
        content=sent.summary,
        tags=decision.tags,
        domain=sent.domain or domains.normalize(sent.project)[:200],
    )
    return add_memories(actor, [reflection])[0].memory
