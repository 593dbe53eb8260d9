"""Opening and finishing a group of rollouts."""

from typing import Literal
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from pydantic import Field

from memories.access import audit
from memories.access.actors import Actor
from memories.db import jobs
from memories.db.locks import writing
from memories.models import UNFINISHED, Matts, Source, Trajectory
from memories.rules.text import abridge
from memories.schemas.fields import MAX_TASK_CHARS, Domain, GivenText
from memories.schemas.inputs import Input

# Marks the lessons that a group's rollouts teach together.
MATTS_TAG = "matts"
DEFAULT_SIZE = {"parallel": 6, "sequential": 3}


class NewMatts(Input):
    task: GivenText
    mode: Literal["parallel", "sequential"] = "parallel"
    size: int | None = Field(None, ge=1, le=100, description="6 in parallel, 3 in sequence.")
    domain: Domain = ""


def open_group(actor: Actor, asked: NewMatts) -> Matts:
    group = Matts.objects.create(
        **actor.stamp,
        task=abridge(asked.redacted(actor.bank.settings.redact_fields).task, MAX_TASK_CHARS),
        mode=asked.mode,
        size=asked.size or DEFAULT_SIZE[asked.mode],
        domain=asked.domain,
    )
    audit.record(actor, "matts.opened", group)
    return group


def finish_group(actor: Actor, group_id: UUID | str) -> Matts:
    """Queue the comparison of the rollouts. It starts once all have been processed."""
    with writing(actor.bank, hold_intake=True):
        group = Matts.of(actor.bank).find(group_id)
        if group.status in (Matts.OPEN, "failed"):
            jobs.enqueue(group)
            audit.record(actor, "matts.finished", group)
    return group


def compare_again(run: Trajectory) -> None:
    """Requeue the run's group, unless it is still open. Call it on adding, changing or deleting a run."""
    if run.matts_id and (group := Matts.objects.filter(id=run.matts_id).exclude(status=Matts.OPEN).first()):
        jobs.enqueue(group)


def comparable_groups() -> QuerySet[Matts]:
    digesting = Trajectory.objects.filter(UNFINISHED, matts=OuterRef("pk"))
    return Matts.objects.filter(~Exists(digesting)).order_by("due_at")


def lessons_of(group: Matts) -> list[UUID]:
    """Return the ids of the group's lessons: the shared ones, then each rollout's, latest first."""
    sources = Source.objects.filter(trajectory__matts=group, withdrawn=False).order_by(
        "-shared", "-created_at"
    )
    return list(dict.fromkeys(sources.values_list("memory", flat=True)))
