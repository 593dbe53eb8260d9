"""A run's twin: a successful run of the same task."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from memories.models import DECIDED, Result, Trajectory
from memories.rules.failures import Contrast, contrast

TWINS_TRIED = 6
_NAMING_A_TASK = ("domain", "task_id", "source_task")


class Twin(NamedTuple):
    run: Trajectory
    contrast: Contrast


def _successes(tasks: Q, bank_id: UUID) -> QuerySet[Trajectory]:
    return Trajectory.objects.filter(tasks, DECIDED, bank=bank_id, outcome=Result.SUCCESS, expired=False)


def with_twins(runs: Sequence[Trajectory]) -> set[UUID]:
    """Return the ids of the failed runs that have a twin, in one query."""
    failed = [run for run in runs if run.outcome == Result.FAILURE and not run.expired]
    if not failed:
        return set()
    solved = _successes(Q(*(run.same_task for run in failed), _connector=Q.OR), failed[0].bank_id)
    found = {twin.same_task for twin in solved.only(*_NAMING_A_TASK).distinct(*_NAMING_A_TASK)}
    return {run.id for run in failed if run.same_task in found}


def nearest_twin(run: Trajectory) -> Twin | None:
    """Of the latest twins, return the one that differs least, so that what is left is likeliest to matter."""
    if run.expired:
        return None
    others = _successes(run.same_task, run.bank_id).exclude(id=run.id)
    latest = others.select_related("recording").order_by("-started_at", "id")[:TWINS_TRIED]
    twins = (Twin(other, contrast(run.recording.transcript, other.recording.transcript)) for other in latest)
    return min(twins, key=lambda twin: (twin.contrast.distance, twin.run.agent != run.agent), default=None)
