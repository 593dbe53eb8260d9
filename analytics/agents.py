"""Agents, models or versions side by side, and two of them on the tasks that both ran."""

from collections import defaultdict
from datetime import datetime
from typing import Literal, Self

from django.db.models import Avg, Case, F, Q, QuerySet, When
from pydantic import Field, model_validator

from analytics.latest import TASK, latest
from analytics.success_rates import Tally, add_up_by, verdict_counts
from memories.models import DECIDED, Bank, Result, Trajectory
from memories.models.runs import TOKENS
from memories.rules.differences import paired, paired_success
from memories.schemas.fields import Name
from memories.schemas.filters import DomainPeriod
from memories.schemas.outputs import Output

By = Literal["agent", "model", "version"]

_MEASURES = {name: F(name) for name in ("tool_calls", "tool_errors", "cost", "duration_ms")} | {
    "tokens": TOKENS
}
# Django refuses an aggregate that has the name of a column.
_MEANS = {f"mean_{name}": Avg(value, filter=~Q(outcome=Result.ABORTED)) for name, value in _MEASURES.items()}


class Pair(DomainPeriod):
    by: By = "agent"
    a: Name = Field("", description="With `b`, two names to compare.")
    b: Name = ""


class AgentQuery(Pair):
    @model_validator(mode="after")
    def _two_or_none(self) -> Self:
        if bool(self.a) != bool(self.b) or (self.a and self.a == self.b):
            raise ValueError("a and b must be two different names, or both be left out")
        return self


class AgentFigures(Tally):
    """A mean is null if no run told it."""

    name: str = Field(description="Empty for the runs that have none.")
    domains: list[str]
    tool_calls: float | None
    tool_errors: float | None
    tokens: float | None
    cost: float | None
    duration_ms: float | None


class Versus(Output):
    """A task's mean for each, and `a` minus `b` with its 95% interval."""

    a: float
    b: float
    difference: float
    low: float | None
    high: float | None


class AgentReport(Output):
    items: list[AgentFigures] = Field(description="The lowest success rate first; those with few runs last.")
    count: int
    since: datetime | None = Field(
        description="Set if there are more than 5,000 runs: older ones are left out."
    )
    tasks: int | None = Field(None, description="How many both `a` and `b` ran to an outcome.")
    difference: float | None = Field(None, description="On those, the success rate of `a` minus that of `b`.")
    low: float | None = None
    high: float | None = None
    measures: dict[str, Versus] = Field({}, description="The same for success and each mean that both told.")


def agent_report(bank: Bank, query: Pair) -> AgentReport:
    runs, since = latest(query.runs(bank))
    items = _figures(runs, query.by)
    report = AgentReport(items=items, count=len(items), since=since)
    if query.a and query.b and query.a != query.b:
        both, _ = latest(query.runs(bank).filter(**{f"{query.by}__in": [query.a, query.b]}))
        report.tasks, report.measures = _compared(both, query)
        if success := report.measures.get("success_rate"):
            report.difference, report.low, report.high = success.difference, success.low, success.high
    return report


def _figures(runs: QuerySet[Trajectory], by: By) -> list[AgentFigures]:
    counts, domains = verdict_counts(runs, by, "domain"), defaultdict(set)
    for row in counts:
        domains[row[by]].add(row["domain"])
    tallies = add_up_by(counts, by)
    items = [
        AgentFigures.of(
            tallies[row[by]],
            name=row[by],
            domains=sorted(domains[row[by]]),
            **{mean.removeprefix("mean_"): row[mean] for mean in _MEANS},
        )
        for row in runs.values(by).annotate(**_MEANS)
        if row[by] in tallies  # or its first run came between the two queries
    ]
    return sorted(items, key=lambda item: (item.steady_rate is None, item.steady_rate, -item.runs, item.name))


def _compared(runs: QuerySet[Trajectory], query: Pair) -> tuple[int, dict[str, Versus]]:
    success = Avg(Case(When(outcome=Result.SUCCESS, then=1.0), default=0.0))
    rows = (
        runs.filter(DECIDED)
        .values("domain", query.by, which=TASK)
        .annotate(mean_success_rate=success, **_MEANS)
    )
    a, b = (
        {(row["domain"], row["which"]): row for row in rows if row[query.by] == name}
        for name in (query.a, query.b)
    )
    shared, measures = a.keys() & b.keys(), {}
    for mean in ("mean_success_rate", *_MEANS):
        pairs = [(a[task][mean], b[task][mean]) for task in sorted(shared)]
        compare = paired if mean in _MEANS else paired_success
        if found := compare([pair for pair in pairs if None not in pair]):
            measures[mean.removeprefix("mean_")] = Versus(
                **dict(zip(Versus.model_fields, found, strict=True))
            )
    return len(shared), measures
