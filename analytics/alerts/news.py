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
from memories.models import DECIDED, Bank, Contradiction, Pattern, Revision, Status, Trajectory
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
    if work.failed and (
        last := Trajectory.of(bank).filter(status=Status.FAILED).aggregate(at=Max("due_at"))["at"]
    ):
        yield Alert(
            "failed", f"{counted(work.failed, 'run')} could not be processed.", "activity", last.timestamp()
        )


def _harm(bank: Bank) -> Iterator[Alert]:
    harmful = list(queue.newly_harmful(bank).values_list("id", flat=True))
    sentence = f"{counted(len(harmful), 'memory is,memories are')} doing harm: runs fail more often with one."
    yield from (Alert(f"harm:{memory_id}", sentence, "review") for memory_id in harmful)
    lift = lift_report(bank, LiftQuery()) if bank.settings.holdout_rate else None
    if lift and lift.high is not None and lift.high < 0:
        yield Alert("lift", f"Memory is doing harm. {state_lift(lift).sentence}", "")


def _drops(bank: Bank) -> Iterator[Alert]:
    decided = Trajectory.of(bank).filter(DECIDED)
    lately = decided.filter(started_at__gte=timezone.now() - RECENTLY)
    for domain in lately.values_list("domain", flat=True).distinct():
        runs = by_domain(newest_first(decided.filter(domain=domain))[: RECENT_RUNS + EARLIER_RUNS])[domain]
        if not (size := min(RECENT_RUNS, len(runs) // 2)):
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
    found = Pattern.of(bank).filter(found=True).order_by("created_at")
    if new := [pattern for pattern in found if pattern.created_at.timestamp() > told.get("patterns", 0)]:
        sentence = f"{counted(len(new), 'new failure pattern has,new failure patterns have')} appeared."
        # In a large bank, only the board of their own domain is sure to reach back to their runs.
        run = new[0].sightings.values_list("trajectory", flat=True).first()
        is_one_domain = run and len({pattern.domain for pattern in new}) == 1
        page = f"failures?domain_of={run}" if is_one_domain else "failures"
        yield Alert("patterns", sentence, page, new[-1].created_at.timestamp())


def _review(bank: Bank) -> Iterator[Alert]:
    sources = (Contradiction.awaiting(bank), Revision.objects.filter(memory__in=queue.pending(bank)))
    newest: list[datetime] = list(
        filter(None, (rows.aggregate(at=Max("created_at"))["at"] for rows in sources))
    )
    if newest:
        sentence = f"{counted(len(queue.Queue(bank)), 'item awaits,items await')} review."
        yield Alert("review", sentence, "review", max(newest).timestamp())
