"""The overview's figures over time."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

from django.db.models import Count, QuerySet

from analytics.census import Census
from analytics.stats import memories_from, retrievals_in
from analytics.success_rates import Tally
from analytics.windows import Window, start_after
from memories.models import Bank, Memory
from memories.templatetags.ui import counted, link

FORMATS = {"hour": "%H:00", "day": "%-d %b", "month": "%b %Y", "year": "%Y"}


@dataclass(frozen=True)
class Reading:
    label: str
    value: float | None
    text: str
    basis: str
    href: str


def success_rate(bank: Bank, window: Window, census: Census) -> list[Reading]:
    return [
        _reading(
            window, start, t.success_rate, f"{t.success_rate:.0%}" if t.decided else "–", _basis(t), "runs"
        )
        for start, t in zip(window.starts, census.over_time, strict=True)
    ]


def judged_runs(bank: Bank, window: Window, census: Census) -> list[Reading]:
    return [
        _reading(window, start, t.decided, f"{t.decided:,}", f"of {counted(t.runs, 'run')}", "runs")
        for start, t in zip(window.starts, census.over_time, strict=True)
    ]


def active_memories(bank: Bank, window: Window, census: Census) -> list[Reading]:
    """For each time bucket, how many of the currently active memories existed by its end."""
    active = memories_from(bank, window.period.agent).filter(status=Memory.Status.ACTIVE)
    counts = _counts(active, window)
    added = [counts[slot] for slot in range(len(window.starts))]
    totals = list(accumulate(added, initial=counts[-1]))[1:]
    return [
        _reading(window, start, total, f"{total:,}", f"{new:,} new", "memories", since="")
        for start, new, total in zip(window.starts, added, totals, strict=True)
    ]


def retrievals(bank: Bank, window: Window, census: Census) -> list[Reading]:
    counts = _counts(retrievals_in(bank, window.period), window)
    return [
        _reading(window, start, counts[slot], f"{counts[slot]:,}", "", "retrievals")
        for slot, start in enumerate(window.starts)
    ]


SERIES: dict[str, Callable[[Bank, Window, Census], list[Reading]]] = {
    "rate": success_rate,
    "runs": judged_runs,
    "memories": active_memories,
    "retrievals": retrievals,
}


def _counts(rows: QuerySet[Any], window: Window) -> dict[int, int]:
    """Count rows by time bucket. Key -1 counts those before the first bucket."""
    return Counter(dict(rows.values_list(window.slot("created_at")).annotate(n=Count("*"))))


def _basis(tally: Tally) -> str:
    awaiting = f", {tally.unknown:,} undecided" if tally.unknown else ""
    return f"{tally.successes:,} of {tally.decided:,}{awaiting}" if tally.runs else "No runs"


def _reading(
    window: Window, start: datetime, value: float | None, text: str, basis: str, route: str, **params: str
) -> Reading:
    dates = {"since": start, "until": start_after(start, window.unit)}
    query = window.query | {name: f"{moment:%Y-%m-%dT%H:%M}" for name, moment in dates.items()}
    return Reading(start.strftime(FORMATS[window.unit]), value, text, basis, link(route, query, **params))
