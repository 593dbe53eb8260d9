"""The overview's figures over time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from django.db.models import Count, QuerySet

from analytics.buckets import Buckets
from analytics.census import Census
from analytics.stats import memories_from
from analytics.success_rates import Tally
from analytics.windows import Window
from memories.models import Bank, Memory, Retrieval
from memories.runs.counts import count_receipts
from memories.templatetags.ui import counted, link, percent


@dataclass(frozen=True)
class Reading:
    label: str
    value: float | None
    text: str
    basis: str
    href: str


@dataclass(frozen=True)
class Series:
    buckets: Buckets
    readings: list[Reading]


Point = tuple[float | None, str, str]
"""A reading's value, text and basis."""


def success_rate(bank: Bank, window: Window, census: Census) -> Series:
    points = ((tally.success_rate, percent(tally.success_rate), _basis(tally)) for tally in census.over_time)
    return _series(window, census.buckets, points, "runs")


def judged_runs(bank: Bank, window: Window, census: Census) -> Series:
    points = ((t.decided, f"{t.decided:,}", f"of {counted(t.runs, 'run')}") for t in census.over_time)
    return _series(window, census.buckets, points, "runs")


def active_memories(bank: Bank, window: Window, census: Census) -> Series:
    """For each time bucket, how many of the currently active memories existed by its end."""
    active = memories_from(bank, window.period).filter(status=Memory.Status.ACTIVE)
    buckets = Buckets.spanning(active.filter(window.period.during("created_at")), "created_at")
    earlier, *added = _counts(active, buckets)
    totals = list(accumulate(added, initial=earlier))[1:]
    points = ((total, f"{total:,}", f"{new:,} new") for new, total in zip(added, totals, strict=True))
    return _series(window, buckets, points, "memories", since="")


def retrievals(bank: Bank, window: Window, census: Census) -> Series:
    receipts = Retrieval.of(bank).filter(window.period.on_receipts())
    buckets = Buckets.spanning(receipts, "created_at")
    if buckets.are_whole_days:
        counts = [0] * len(buckets)
        for row in count_receipts(bank, window.period, slot=buckets.slot("created_at")):
            counts[row["slot"]] += row["n"]
    else:
        counts = _counts(receipts, buckets)[1:]
    return _series(window, buckets, ((n, f"{n:,}", "") for n in counts), "retrievals")


SERIES: dict[str, Callable[[Bank, Window, Census], Series]] = {
    "rate": success_rate,
    "runs": judged_runs,
    "memories": active_memories,
    "retrievals": retrievals,
}


def _counts(rows: QuerySet[Any], buckets: Buckets) -> list[int]:
    """Count the rows before the first bucket, and then those in each."""
    counts = dict(rows.values_list(buckets.slot("created_at")).annotate(n=Count("*")))
    return [counts.get(slot, 0) for slot in range(-1, len(buckets))]


def _basis(tally: Tally) -> str:
    awaiting = f", {tally.unknown:,} undecided" if tally.unknown else ""
    return f"{tally.successes:,} of {tally.decided:,}{awaiting}" if tally.runs else "No runs"


def _series(window: Window, buckets: Buckets, points: Iterable[Point], route: str, **params: str) -> Series:
    readings = []
    for (start, end), point in zip(pairwise(buckets.edges), points, strict=True):
        dates = {"since": max(start, window.period.since or start), "until": end}
        query = window.query | {name: f"{moment:%Y-%m-%dT%H:%M}" for name, moment in dates.items()}
        readings.append(Reading(start.strftime(buckets.unit.label), *point, link(route, query, **params)))
    return Series(buckets, readings)
