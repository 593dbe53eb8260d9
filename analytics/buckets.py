"""A chart's buckets of time, in UTC. They span its rows, so that the first hour has a line too."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

from django.db.models import F, Func, IntegerField, Max, Min, QuerySet, Value
from django.utils import timezone

MOST_BUCKETS = 92
_A_MONDAY = datetime(1900, 1, 1, tzinfo=UTC)


class Unit(NamedTuple):
    name: str
    length: timedelta
    """For a month or a year, the longest that it can be."""
    label: str


MONTH, YEAR = Unit("month", timedelta(days=31), "%b %Y"), Unit("year", timedelta(days=366), "%Y")
UNITS = (
    Unit("minute", timedelta(minutes=1), "%H:%M"),
    Unit("ten minutes", timedelta(minutes=10), "%H:%M"),
    Unit("hour", timedelta(hours=1), "%a %H:00"),
    Unit("day", timedelta(days=1), "%-d %b"),
    Unit("week", timedelta(weeks=1), "%-d %b %Y"),
    MONTH,
    YEAR,
)


@dataclass(frozen=True)
class Buckets:
    unit: Unit
    edges: list[datetime]
    """Each bucket's start, and then the end of the last."""

    @classmethod
    def spanning(cls, rows: QuerySet[Any], field: str) -> Self:
        now = timezone.now()
        first, last = rows.aggregate(first=Min(field, default=now), last=Max(field, default=now)).values()
        unit = next((unit for unit in UNITS if last - first < MOST_BUCKETS * unit.length), YEAR)
        edges = [start_of(first, unit.length)]
        while edges[-1] <= last:
            edges.append(start_of(edges[-1] + unit.length, unit.length))
        return cls(unit, edges)

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def unfinished(self) -> bool:
        return self.edges[-1] > timezone.now()

    @property
    def are_whole_days(self) -> bool:
        return self.unit.length >= timedelta(days=1)

    def slot(self, field: str) -> Func:
        """SQL for the number of a row's bucket, or -1 before the first. It is faster than `date_trunc`."""
        template = "width_bucket(%(expressions)s::timestamptz[]) - 1"
        return Func(F(field), Value(self.edges), template=template, output_field=IntegerField())


def start_of(moment: datetime, length: timedelta) -> datetime:
    if length < MONTH.length:
        return moment - (moment - _A_MONDAY) % length
    return datetime(moment.year, 1 if length == YEAR.length else moment.month, 1, tzinfo=UTC)
