"""A line chart's geometry, in percent of its box, so that it fits any width without scaling its text."""

import math
from dataclasses import dataclass
from itertools import pairwise

from analytics.series import Reading, Series

DATE_LABELS, FEWEST_BUCKETS = 4, 5


@dataclass(frozen=True)
class Point:
    reading: Reading
    x: float
    y: float
    left: float
    alone: bool
    unfinished: bool

    @property
    def anchor(self) -> str:
        return "start" if self.x < 25 else "end" if self.x > 75 else "middle"


@dataclass(frozen=True)
class Chart:
    series: Series
    points: list[Point]
    segments: list[tuple[Point, Point]]
    gridlines: list[tuple[int, str]]
    dates: list[tuple[float, str]]
    step: float

    @property
    def is_too_short(self) -> bool:
        """Whether it all happened within moments, as when runs without times were imported."""
        return len(self.series.readings) < FEWEST_BUCKETS


def draw(series: Series, *, shares: bool) -> Chart:
    """Lay out the chart. A None value leaves a gap."""
    readings = series.readings
    top = 1 if shares else _round_up(max(reading.value or 0 for reading in readings))
    last = len(readings) - 1
    step = 100 / max(1, last)
    values = {index: reading.value for index, reading in enumerate(readings) if reading.value is not None}
    points = {
        index: Point(
            readings[index],
            x=round(index * step, 2),
            y=round(100 * (1 - value / top), 2),
            left=round((index - 0.5) * step, 2),
            alone=index - 1 not in values and index + 1 not in values,
            unfinished=index == last and series.buckets.unfinished,
        )
        for index, value in values.items()
    }
    labelled = range(last, -1, -max(1, math.ceil(last / DATE_LABELS)))
    return Chart(
        series=series,
        points=list(points.values()),
        segments=[(points[a], points[b]) for a, b in pairwise(points) if b == a + 1],
        gridlines=[(y, format(top * (1 - y / 100), ".0%" if shares else ",.0f")) for y in (0, 50, 100)],
        dates=[(round(index * step, 2), readings[index].label) for index in labelled],
        step=round(step, 2),
    )


def _round_up(highest: float) -> int:
    """The top of the y axis: a round number, and even so that the middle label is whole."""
    magnitude: int = 10 ** max(0, len(str(int(highest))) - 1)
    return next(top for times in (1, 2, 4, 6, 8, 10) if (top := times * magnitude) >= max(highest, 2))
