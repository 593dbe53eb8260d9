"""The time range that a page covers, and its buckets of an hour, day, month or year (in UTC)."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from django.db.models import F, Func, IntegerField, Min, Value
from django.utils import timezone
from pydantic import BaseModel

from memories.models import Bank, Trajectory
from memories.schemas.fields import Name
from memories.schemas.filters import Period

Unit = Literal["hour", "day", "month", "year"]

LABELS = {
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
    "all": "All time",
}
LENGTHS: dict[str, tuple[Unit, int]] = {
    "24h": ("hour", 24),
    "7d": ("day", 7),
    "30d": ("day", 30),
    "90d": ("day", 90),
}
LONGEST = {
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "month": timedelta(days=31),
    "year": timedelta(days=366),
}


class WindowChoice(BaseModel):
    period: Literal["", "24h", "7d", "30d", "90d", "all"] = ""
    agent: Name = ""


@dataclass(frozen=True)
class Window:
    name: str
    period: Period
    previous: Period | None
    unit: Unit
    starts: list[datetime]

    @property
    def query(self) -> dict[str, str]:
        """The query string parameters that select this window's rows."""
        since = self.period.since
        return {"since": f"{since:%Y-%m-%dT%H:%M}" if since else "", "agent": self.period.agent}

    def slot(self, field: str) -> Func:
        """SQL for the index in `starts` of a row's time bucket. It is faster than `date_trunc`."""
        edges = Value([*self.starts, start_after(self.starts[-1], self.unit)])
        template = "width_bucket(%(expressions)s::timestamptz[]) - 1"
        return Func(F(field), edges, template=template, output_field=IntegerField())


def choose_window(bank: Bank, choice: WindowChoice) -> Window:
    now = timezone.now()
    name = choice.period or _default(bank, now)
    if name == "all":
        return _all_time(bank, choice.agent, now)
    unit, count = LENGTHS[name]
    span = count * LONGEST[unit]
    since = start_of(now, unit) - span + LONGEST[unit]
    # The current period is unfinished, so compare it with an equally long part of the previous one.
    previous = Period(since=since - span, until=now - span, agent=choice.agent)
    return Window(name, Period(since=since, agent=choice.agent), previous, unit, _starts(since, now, unit))


def start_of(moment: datetime, unit: Unit) -> datetime:
    hour = moment.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    return {"hour": hour, "day": day, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}[unit]


def start_after(start: datetime, unit: Unit) -> datetime:
    return start_of(start + LONGEST[unit], unit)


def _default(bank: Bank, now: datetime) -> str:
    """Choose "30d", or "all" if 30 days would be empty or would hide older, recently imported runs."""
    since = start_of(now, "day") - timedelta(days=29)
    runs = Trajectory.of(bank)
    hides_imports = runs.filter(started_at__lt=since, created_at__gte=now - timedelta(days=7)).exists()
    return "all" if hides_imports or not runs.filter(started_at__gte=since).exists() else "30d"


def _all_time(bank: Bank, agent: str, now: datetime) -> Window:
    earliest = Trajectory.of(bank).aggregate(first=Min("started_at"))["first"]
    first = min(earliest or now, bank.created_at, now - timedelta(days=6))
    days = (now - first).days
    unit: Unit = "day" if days <= 90 else "month" if days <= 5 * 365 else "year"
    return Window("all", Period(agent=agent), None, unit, _starts(first, now, unit))


def _starts(first: datetime, last: datetime, unit: Unit) -> list[datetime]:
    starts = [start_of(first, unit)]
    while (following := start_after(starts[-1], unit)) <= last:
        starts.append(following)
    return starts
