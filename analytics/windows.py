"""The period and the agent that a page covers."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from django.utils import timezone
from pydantic import BaseModel

from analytics.buckets import start_of
from memories.models import Bank, Trajectory
from memories.schemas.fields import Name
from memories.schemas.filters import WHO, Period
from memories.views.listing import who_options

LABELS = {
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
    "all": "All time",
}
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
LENGTHS = {"24h": (HOUR, 24), "7d": (DAY, 7), "30d": (DAY, 30), "90d": (DAY, 90)}


class WindowChoice(BaseModel):
    period: Literal["", "24h", "7d", "30d", "90d", "all"] = ""
    agent: Name = ""
    model: Name = ""
    version: Name = ""


@dataclass(frozen=True)
class Window:
    name: str
    period: Period
    previous: Period | None

    @property
    def query(self) -> dict[str, str]:
        """The query string parameters that select this window's rows in a list."""
        since = self.period.since
        return {"since": f"{since:%Y-%m-%dT%H:%M}" if since else "", **self.period.who}

    @property
    def choice(self) -> dict[str, str]:
        """The query string parameters that give another page of figures this window."""
        return {"period": self.name, **self.period.who}


def choose_window(bank: Bank, choice: WindowChoice) -> Window:
    now, who = timezone.now(), choice.model_dump(include=set(WHO))
    name = choice.period or _default(bank, now)
    if name == "all":
        return Window(name, Period(**who), None)
    unit, count = LENGTHS[name]
    since = start_of(now, unit) - (count - 1) * unit
    # The current period is unfinished, so compare it with an equally long part of the previous one.
    previous = Period(since=since - count * unit, until=now - count * unit, **who)
    return Window(name, Period(since=since, **who), previous)


def filters(bank: Bank, window: Window) -> dict[str, Any]:
    """The context of analytics/filters.html."""
    return {"window": window, "periods": LABELS.items(), **who_options(bank)}


def _default(bank: Bank, now: datetime) -> str:
    """Choose "30d", or "all" if 30 days would be empty or would hide older, recently imported runs."""
    since = start_of(now, DAY) - 29 * DAY
    runs = Trajectory.of(bank)
    hides_imports = runs.filter(started_at__lt=since, created_at__gte=now - 7 * DAY).exists()
    return "all" if hides_imports or not runs.filter(started_at__gte=since).exists() else "30d"
