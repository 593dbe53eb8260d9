"""What is worth an alert. Each has only numbers and our own words: even a domain's name is a run's text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from statistics import fmean
from typing import NamedTuple

from django.db.models import Max
from django.utils import timezone

from analytics.latest import Run, by_domain, newest_first
from analytics.lift import LiftQuery, lift_report
from analytics.sentences import state_lift
from memories.models import DECIDED, Bank, Contradiction, Pattern, Revision, Trajectory
from memories.models.failures import LATEST_RUNS
from memories.pipeline.queues import backlog
from memories.review import queue
from memories.rules.intervals import Z
from memories.rules.lift import Sample, measure
from memories.rules.text import digest
from memories.templatetags.ui import counted

RECENT_RUNS, EARLIER_RUNS, RECENTLY = 50, 500, timedelta(days=1)
# It is looked for all day long, so the usual two standard errors would often cry wolf.
LEAST_DROP, STANDARD_ERRORS = 0.1, 3.3


class Alert(NamedTuple):
    key: str
    sentence: str
    page: str
    """Its address inside the bank."""
    at: float = 0
    """For things that pile up, when the newest came. A state has none: it is told once while it lasts."""


Told = Mapping[str, float]


def current(bank: Bank, told: Told) -> list[Alert]:
    return [*_stalls(bank), *_harm(bank), *_drops(bank), *_patterns(bank, told), *_review(bank)]


def untold(alerts: list[Alert], told: Told) -> list[Alert]:
    return [alert for alert in alerts if alert.at > told.get(alert.key, -1)]


def still_told(alerts: list[Alert], told: Told) -> dict[str, float]:
    """Forget the states that have ended, so that they are news when they come again."""
    return {key: at for key, at in told.items() if at or key in {alert.key for alert in alerts}}


def _stalls(bank: Bank) -> Iterator[Alert]:
    work = backlog(bank)
    if work.stalled:
        yield Alert("stalled", f"Work has stalled, with {counted(work.waiting, 'run')} waiting.", "activity")
    if work.failed:
        yield Alert("failed", f"{counted(work.failed, 'run')} could not be processed.", "activity")


def _harm(bank: Bank) -> Iterator[Alert]:
    for memory_id in queue.newly_harmful(bank).order_by("id").values_list("id", flat=True)[:5]:
        yield Alert(
            f"harm:{memory_id}",
            "A memory is doing harm: runs that get it fail more often.",
            f"memories/{memory_id}",
        )
    lift = lift_report(bank, LiftQuery()) if bank.settings.holdout_rate else None
    if lift and lift.high is not None and lift.high < 0:
        yield Alert("lift", f"Memory is doing harm. {state_lift(lift).sentence}", "")


def _drops(bank: Bank) -> Iterator[Alert]:
    for domain, runs in by_domain(newest_first(Trajectory.of(bank).filter(DECIDED))[:LATEST_RUNS]).items():
        size = min(RECENT_RUNS, len(runs) // 2)
        if not size or runs[-1].started_at < (timezone.now() - RECENTLY).timestamp():
            continue
        now, before = _task_means(runs[-size:]), _task_means(runs[-size - EARLIER_RUNS : -size])
        if (change := measure(now, before)) and change.difference <= -LEAST_DROP:
            error = (change.interval.high - change.difference) / Z
            if change.difference + STANDARD_ERRORS * error < 0:
                sentence = f"Success has dropped from {before.mean:.0%} to {now.mean:.0%} in one domain."
                yield Alert(f"drop:{digest(domain)}", sentence, f"failures?domain_of={runs[-1].id}")


def _task_means(runs: list[Run]) -> Sample:
    outcomes = defaultdict(list)
    for run in runs:
        outcomes[run.task].append(not run.failed)
    return Sample.of(map(fmean, outcomes.values()))


def _patterns(bank: Bank, told: Told) -> Iterator[Alert]:
    found = [
        at.timestamp() for at in Pattern.of(bank).filter(found=True).values_list("created_at", flat=True)
    ]
    if new := [at for at in found if at > told.get("patterns", 0)]:
        sentence = f"{counted(len(new), 'new failure pattern has,new failure patterns have')} appeared."
        yield Alert("patterns", sentence, "failures", max(new))


def _review(bank: Bank) -> Iterator[Alert]:
    sources = (Contradiction.awaiting(bank), Revision.objects.filter(memory__in=queue.pending(bank)))
    newest: list[datetime] = list(
        filter(None, (rows.aggregate(at=Max("created_at"))["at"] for rows in sources))
    )
    if newest:
        sentence = f"{counted(len(queue.Queue(bank)), 'item awaits,items await')} review."
        yield Alert("review", sentence, "review", max(newest).timestamp())
