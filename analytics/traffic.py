"""How fast a bank gets tasks with an outcome, which is how fast an experiment learns."""

from datetime import timedelta

from django.db.models import Count, F, Min, TextField, Value
from django.db.models.functions import Cast, Coalesce, NullIf
from django.utils import timezone

from memories.models import Bank
from memories.schemas.filters import RunFilter

LOOKBACK, WEEK, DAY = timedelta(weeks=4), timedelta(weeks=1), timedelta(days=1)
LATEST_RUNS = 2000


def tasks_a_week(bank: Bank, **only: str) -> float:
    """Decided tasks per week. An import is no traffic.

    Runs count as spread over at least a week (a day at LATEST_RUNS), so that a burst cannot skew the rate.
    """
    now = timezone.now()
    runs = RunFilter.model_validate({"since": now - LOOKBACK, "decided": True, **only}).runs(bank)
    runs = runs.filter(bulk=False)
    task = Coalesce(NullIf("task_id", Value("")), Cast("id", TextField()), output_field=TextField())
    found = runs.values(name=task, at=F("started_at"))[:LATEST_RUNS].aggregate(
        runs=Count("*"), tasks=Count("name", distinct=True), first=Min("at")
    )
    if not found["runs"]:
        return 0
    span = max(now - found["first"], DAY if found["runs"] == LATEST_RUNS else WEEK)
    return float(found["tasks"] / round(span / WEEK, 2))
