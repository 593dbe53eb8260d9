"""Whether tasks go better with memory than in the holdout."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from memories.rules.intervals import Interval, Z

FEWEST_TASKS = 10
# The lift to plan for before there is data, and the smallest lift worth collecting data for.
PLANNED_LIFT, SMALLEST_LIFT = 0.10, 0.05
_POWER = 0.8416  # the z-score for 80% statistical power


@dataclass(frozen=True)
class Sample:
    size: int
    total: float
    squares: float

    @classmethod
    def of(cls, values: Iterable[float] | Counter[float]) -> Self:
        counts = Counter(values)
        return cls(
            counts.total(),
            math.fsum(value * count for value, count in counts.items()),
            math.fsum(value**2 * count for value, count in counts.items()),
        )

    @property
    def mean(self) -> float:
        return self.total / self.size

    @property
    def spread(self) -> float:
        """The variance, with one success and one failure added so that it is never zero."""
        size, total, squares = self.size + 2, self.total + 1, self.squares + 1
        return (squares - total**2 / size) / (size - 1)


@dataclass(frozen=True)
class Lift:
    difference: float
    interval: Interval

    @property
    def is_clear(self) -> bool:
        return self.interval.low > 0 or self.interval.high < 0


def measure(with_memory: Sample, holdout: Sample) -> Lift | None:
    """The lift, or None with too few tasks.

    Each value in a sample is one task's mean success, since a task's runs are not independent.
    """
    if min(with_memory.size, holdout.size) < FEWEST_TASKS:
        return None
    difference = with_memory.mean - holdout.mean
    margin = Z * math.sqrt(with_memory.spread / with_memory.size + holdout.spread / holdout.size)
    return Lift(difference, Interval(max(-1, difference - margin), min(1, difference + margin)))


def tasks_needed(with_memory: Sample, holdout: Sample, share: float) -> int:
    """How many more tasks a clear answer is likely to take, when `share` of them are held out."""
    lift = measure(with_memory, holdout)
    if lift and lift.is_clear:
        return 0
    sought = max(abs(lift.difference), SMALLEST_LIFT) if lift else PLANNED_LIFT
    spreads = (with_memory.spread, holdout.spread) if lift else (0.25, 0.25)
    total = ((Z + _POWER) / sought) ** 2 * (spreads[0] / (1 - share) + spreads[1] / share)
    return max(1, math.ceil(total) - with_memory.size - holdout.size)
