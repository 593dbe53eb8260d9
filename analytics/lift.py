"""Lift: the success rate with memory minus the holdout's, comparing the arms as assigned."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

from django.db import connection
from django.db.models import Max, Q, Sum
from pydantic import Field

from analytics.effort import Effort, holdout_effort
from analytics.traffic import tasks_a_week
from analytics.windows import Window
from memories.models import Bank, MeanTally, Result, Retrieval
from memories.outcomes.task_means import task_means
from memories.rules import lift as rules
from memories.schemas.filters import DomainPeriod, under
from memories.schemas.outputs import Output

# The holdout rate that `tasks_needed` assumes when the bank's own is 0 or 1.
SUGGESTED_SHARE = 0.2
LATEST_RECEIPTS = 10_000

# Tasks have few distinct means, so fetch a count for each mean instead of a row for each task.
COUNTED = "SELECT arm, first_domain, mean, count(*) FROM ({tasks}) tasks GROUP BY arm, first_domain, mean"


class LiftQuery(DomainPeriod):
    experiment: int | None = Field(None, ge=0, le=2**31 - 1, description="The latest by default.")

    def part(self) -> Q:
        """A filter on receipts by date, agent and domain. It is empty for a whole experiment."""
        return self.on_receipts() & (under(self.domain) if self.domain else Q())


class Arm(Output):
    tasks: int
    success_rate: float | None = Field(description="The mean of its tasks' rates.")
    aborted: int = Field(description="Runs that ended for a reason outside the task. They enter no rate.")


class LiftFigures(Output):
    domain: str
    status: Literal["ok", "not_enough_data"]
    lift: float | None = Field(description="The success rate with memory minus the holdout's.")
    low: float | None
    high: float | None
    with_memory: Arm
    holdout: Arm
    tasks_needed: int = Field(description="How many more a clear answer is likely to take; 0 if it is clear.")


class LiftReport(LiftFigures, Effort):
    experiment: int
    holdout_rate: float
    tasks_a_week: float = Field(description="Tasks with a decided run, over the last four weeks.")
    weeks_needed: int | None = Field(description="For `tasks_needed` at that rate; null without traffic.")
    domains: list[LiftFigures]


def lift_report(bank: Bank, query: LiftQuery) -> LiftReport:
    experiment = latest_experiment(bank) if query.experiment is None else query.experiment
    tasks = _counted_means(bank, query, experiment)
    aborted = _aborted_runs(bank, query, experiment)
    by_domain = defaultdict[str, list[tuple[str, str, float, int]]](list, {name: [] for _, name in aborted})
    for task in tasks:
        by_domain[task[1]].append(task)
    rate = bank.settings.holdout_rate
    share = rate if 0 < rate < 1 else SUGGESTED_SHARE
    overall = _figures(query.domain, tasks, Counter(arm for arm, _ in aborted.elements()), share)
    traffic = tasks_a_week(bank, domain=query.domain, **query.who)
    return LiftReport.of(
        overall,
        **dict(holdout_effort(Q(bank=bank, experiment=experiment), query.part())),
        tasks_a_week=traffic,
        weeks_needed=math.ceil(overall.tasks_needed / traffic) if traffic else None,
        experiment=experiment,
        holdout_rate=rate,
        domains=[
            _figures(
                domain, by_domain[domain], {arm: aborted[arm, domain] for arm in Retrieval.Arm.values}, share
            )
            for domain in sorted(by_domain)
        ],
    )


def bounded(bank: Bank, window: Window) -> Window:
    """Shorten a page's window to the latest receipts of the experiment, unless the stored means answer it."""
    if not (part := window.period.on_receipts()):
        return window
    receipts = Retrieval.of(bank).filter(part, experiment=latest_experiment(bank)).exclude(arm="")
    oldest = receipts.order_by("-created_at").values_list("created_at", flat=True)[LATEST_RECEIPTS:].first()
    if not oldest:
        return window
    since = oldest.replace(second=0, microsecond=0)
    return replace(window, period=window.period.model_copy(update={"since": since}))


def latest_experiment(bank: Bank) -> int:
    """The number of the running experiment or, if the holdout is off, of the last one."""
    if bank.settings.holdout_rate:
        return bank.experiment
    return Retrieval.of(bank).exclude(arm="").aggregate(last=Max("experiment"))["last"] or bank.experiment


def _counted_means(bank: Bank, query: LiftQuery, experiment: int) -> list[tuple[str, str, float, int]]:
    """Rows of (arm, domain, mean, task count). A filtered query cannot use the stored means."""
    whole, part = Q(bank=bank, experiment=experiment), query.part()
    if not part:
        means = MeanTally.objects.filter(whole).values_list("arm", "first_domain", "mean")
        return list(means.annotate(n=Sum("count")).filter(n__gt=0))
    sql, params = task_means(Retrieval.objects.filter(whole, part)).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(COUNTED.format(tasks=sql), params)
        return list(cursor.fetchall())


def _aborted_runs(bank: Bank, query: LiftQuery, experiment: int) -> Counter[tuple[str, str]]:
    """Count aborted runs by (arm, domain). A run with several receipts counts under its first."""
    receipts = Retrieval.of(bank).filter(query.part(), experiment=experiment, outcome=Result.ABORTED)
    firsts = receipts.exclude(arm="").order_by("trial", "created_at").distinct("trial")
    return Counter(firsts.values_list("arm", "domain"))


def _figures(
    domain: str, tasks: Iterable[tuple[str, str, float, int]], aborted: Mapping[str, int], share: float
) -> LiftFigures:
    arms: dict[str, Counter[float]] = {Retrieval.Arm.MEMORY: Counter(), Retrieval.Arm.HOLDOUT: Counter()}
    for arm, _, mean, count in tasks:
        arms[arm][mean] += count
    with_memory, holdout = map(rules.Sample.of, arms.values())
    lift = rules.measure(with_memory, holdout)
    return LiftFigures(
        domain=domain,
        status="ok" if lift else "not_enough_data",
        lift=lift.difference if lift else None,
        low=lift.interval.low if lift else None,
        high=lift.interval.high if lift else None,
        with_memory=_arm(with_memory, aborted[Retrieval.Arm.MEMORY]),
        holdout=_arm(holdout, aborted[Retrieval.Arm.HOLDOUT]),
        tasks_needed=rules.tasks_needed(with_memory, holdout, share),
    )


def _arm(means: rules.Sample, aborted: int) -> Arm:
    return Arm(tasks=means.size, success_rate=means.mean if means.size else None, aborted=aborted)
