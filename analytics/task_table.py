"""Tasks by how their runs ended: those that always fail, and those that come and go."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import Count, Max, Q
from django.db.models.functions import Coalesce
from pydantic import Field

from analytics.latest import TASK, as_text, latest
from memories.models import DECIDED, Bank, Result, Trajectory
from memories.rules.text import shorten
from memories.schemas.filters import DomainPeriod
from memories.schemas.outputs import Output

Show = Literal["all", "failing", "flaky"]

TASK_CHARS = 300
_SHOWN: dict[Show, Q] = {
    "all": Q(),
    "failing": Q(failures__gt=1, successes=0),
    "flaky": Q(failures__gt=0, successes__gt=0),
}


class TaskQuery(DomainPeriod):
    show: Show = Field(
        "all", description="`failing`: twice or more, and never solved. `flaky`: both outcomes."
    )


class TaskFigures(Output):
    task_id: str | None = Field(
        description="Runs that have none are of one task if they were asked the same."
    )
    task: str = Field(description="The start of what one of its runs was asked.")
    domain: str
    runs: int
    successes: int
    failures: int
    trajectory_id: UUID = Field(description="That run: a failed one, if it has any.")


class TaskReport(Output):
    items: list[TaskFigures] = Field(description="Those with the most failures first.")
    count: int
    since: datetime | None = Field(
        description="Set if there are more than 5,000 runs: older ones are left out."
    )


def task_report(bank: Bank, query: TaskQuery, rows: slice) -> TaskReport:
    runs, since = latest(query.runs(bank))
    failed = DECIDED & Q(outcome=Result.FAILURE)
    tasks = runs.values("domain", which=TASK).annotate(
        runs=Count("*"),
        successes=Count("outcome", filter=DECIDED & Q(outcome=Result.SUCCESS)),
        failures=Count("outcome", filter=failed),
        one=Coalesce(Max(as_text("id"), filter=failed), Max(as_text("id"))),
    )
    chosen = list(tasks.filter(_SHOWN[query.show]).order_by("-failures", "successes", "domain", "which"))
    examples = Trajectory.objects.only("task", "task_id").in_bulk([task["one"] for task in chosen[rows]])
    items = [
        TaskFigures(
            **task, task_id=run.task_id or None, task=shorten(run.task, TASK_CHARS), trajectory_id=run.id
        )
        for task in chosen[rows]
        if (run := examples.get(UUID(task["one"])))
    ]
    return TaskReport(items=items, count=len(chosen), since=since)
