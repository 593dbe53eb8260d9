"""The latest runs of a period. Figures that compare runs are of these, so that their cost has a bound."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import BooleanField, Case, FloatField, Func, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast, Coalesce, NullIf

from memories.db.sql import among
from memories.models import DECIDED, Result, Trajectory
from memories.models.failures import LATEST_RUNS

MOST_STRETCHES, FEWEST_RUNS_A_STRETCH = 10, 10


def as_text(field: str) -> Cast:
    """Cast a UUID to text, which is much faster to load and hash."""
    return Cast(field, TextField())


# With the domain, this names a run's task as `Trajectory.same_task` does.
TASK = Coalesce(NullIf("task_id", Value("")), as_text("source_task"), as_text("id"), output_field=TextField())
FAILED = Case(When(DECIDED, then=Q(outcome=Result.FAILURE)), output_field=BooleanField())


class Run(NamedTuple):
    id: str
    started_at: float
    """Unix seconds, because loading thousands of datetimes is slow."""
    failed: bool | None
    task: str


def newest_first(runs: QuerySet[Trajectory]) -> QuerySet[Trajectory]:
    return runs.exclude(outcome=Result.ABORTED).order_by("-started_at", "id")


def cutoff(runs: QuerySet[Trajectory]) -> datetime | None:
    """Return when the oldest of the latest runs started, or None if there are no more runs than those."""
    times = runs.order_by("-started_at").values_list("started_at", flat=True)[
        LATEST_RUNS - 1 : LATEST_RUNS + 1
    ]
    return next(iter(times)) if len(times) == 2 else None


def latest(runs: QuerySet[Trajectory]) -> tuple[QuerySet[Trajectory], datetime | None]:
    """Return the latest of the runs, to be grouped or filtered further, and their `cutoff`."""
    if not (since := cutoff(runs)):
        return runs.order_by(), None
    return Trajectory.objects.filter(among(runs.order_by("-started_at", "id")[:LATEST_RUNS], "id")), since


def by_domain(runs: QuerySet[Trajectory]) -> dict[str, list[Run]]:
    """Group runs that come newest first by their domain, oldest first."""
    grouped = defaultdict(list)
    seconds = Func("started_at", template="date_part('epoch', %(expressions)s)", output_field=FloatField())
    for domain, *run in reversed(list(runs.values_list("domain", as_text("id"), seconds, FAILED, TASK))):
        grouped[domain].append(Run(*run))
    return grouped


def divided(runs: Sequence[Run], parts: int = 0) -> list[Sequence[Run]]:
    """Cut runs into stretches of equal numbers. By default there are as many as a small chart can show."""
    parts = parts or max(2, min(MOST_STRETCHES, len(runs) // FEWEST_RUNS_A_STRETCH))
    return [runs[len(runs) * part // parts : len(runs) * (part + 1) // parts] for part in range(parts)]
