"""The state of a bank's background work: what waits and why, what has failed or stalled, and retrying it."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Min, Q
from django.db.models.functions import Now
from django.utils import timezone

from memories.access import audit
from memories.access.actors import Actor
from memories.db import jobs
from memories.db.locks import writing
from memories.models import (
    UNFINISHED,
    Bank,
    Consolidation,
    Job,
    Matts,
    Mining,
    Procedure,
    Status,
    Trace,
    Trajectory,
)
from memories.runs.management import relearn

FAILURES_SHOWN = 20
FAILED = Q(status=Status.FAILED)


@dataclass(frozen=True)
class Kind:
    name: str
    label: str
    noun: str
    model: type[Job]
    waiting: Q
    usual_wait: str
    waits_from: str = "created_at"


KINDS = {
    kind.name: kind
    for kind in (
        Kind("runs", "Runs", "run", Trajectory, UNFINISHED, "Waiting for a worker."),
        Kind(
            "consolidations",
            "Consolidations",
            "consolidation",
            Consolidation,
            UNFINISHED,
            "Waiting its turn.",
        ),
        Kind("matts", "MaTTS groups", "MaTTS group", Matts, UNFINISHED, "Waiting for rollouts to be judged."),
        # A trace that is not pending stays queued only until its spans are dropped.
        Kind("traces", "Traces", "trace", Trace, UNFINISHED & Q(pending=True), "Waiting for any late spans."),
        # A domain rests between two searches, and is not waiting then.
        Kind(
            "patterns",
            "Patterns",
            "domain",
            Mining,
            UNFINISHED & Q(due_at__lte=Now()),
            "Runs go first.",
            "due_at",
        ),
        Kind(
            "procedures",
            "Erasures, withdrawals and restores",
            "procedure",
            Procedure,
            UNFINISHED,
            "Waiting for a worker to go on with it.",
        ),
    )
}


@dataclass(frozen=True)
class Queue:
    kind: Kind
    reasons: list[Any]
    failed: int
    failures: list[Job]

    @property
    def waiting(self) -> int:
        return sum(reason["count"] for reason in self.reasons)


def survey(bank: Bank, kind: Kind) -> Queue:
    rows = kind.model.of(bank).exclude(status=Status.DONE)
    reasons = rows.filter(kind.waiting).values("status", "error")
    return Queue(
        kind,
        reasons=list(reasons.annotate(count=Count("*"), since=Min(kind.waits_from)).order_by("-count")),
        failed=rows.filter(FAILED).count(),
        failures=list(rows.filter(FAILED).order_by("-due_at")[:FAILURES_SHOWN]),
    )


def retry_failed(actor: Actor, kind: Kind, job_id: UUID | None = None) -> int:
    """Queue one failed job again, or all of a kind. Returns how many."""
    failed = kind.model.of(actor.bank).filter(FAILED, Q(id=job_id) if job_id else Q())
    with writing(actor.bank):
        if not failed.exists():
            return 0
        if kind.model is Trajectory:
            return relearn(actor, Trajectory.objects.filter(id__in=failed.values("id")))
        count = jobs.enqueue_all(failed)
        audit.record(actor, "work.retried", kind=kind.name, count=count)
    return count


STALLED_AFTER = timedelta(minutes=5)


@dataclass(frozen=True)
class Backlog:
    waiting: int
    failed: int
    stalled: bool


def backlog(bank: Bank) -> Backlog:
    """Count waiting and failed runs. Work has stalled if a run is long overdue and none finished lately."""
    runs, long_ago = Trajectory.of(bank), timezone.now() - STALLED_AFTER
    found = runs.exclude(status=Status.DONE).aggregate(
        waiting=Count("id", filter=UNFINISHED),
        failed=Count("id", filter=Q(status=Status.FAILED)),
        due=Min("due_at", filter=UNFINISHED),
    )
    stalled = False
    if found["due"] and found["due"] < long_ago:
        stalled = not runs.filter(status=Status.DONE, finished_at__gte=long_ago).exists()
    return Backlog(found["waiting"], found["failed"], stalled)
