"""A memory's confidence and effectiveness, from running sums. docs/concepts.md has the formulas.

Every outcome halves in weight each HALF_LIFE. So the sums hold weights in a unit that never changes, in which
an outcome at EPOCH weighs 1 and later ones more. What weighs 1 today is the `cap`, which grows. A task's
outcomes together count for at most the cap, so a task is either free, and fades, or capped, and does not.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Protocol, TypeVar

from memories.rules.intervals import beta

HALF_LIFE = timedelta(days=180)
EPOCH = datetime(2026, 1, 1, tzinfo=UTC)
LINKED_SHARE = 0.15
TASKS_TO_PROVE_HARM = 10
# Adding and subtracting leaves dust in the last digits.
DIGITS = 12


class Evidence(NamedTuple):
    """One outcome. Outcomes that share a `trial` are one run; those that share a `task` are correlated."""

    trial: str
    task: str
    success: bool
    weight: float
    baseline: float
    occurred_at: datetime
    linked: bool = False


class Sums(NamedTuple):
    """One task's outcomes. `uses` and `successes` leave out those that came through a link."""

    weight: float = 0.0
    won: float = 0.0
    expected: float = 0.0
    runs: int = 0
    uses: int = 0
    successes: int = 0


class Totals(NamedTuple):
    """All of a memory's tasks: the free ones' sums, and the capped ones' shares of 1."""

    free: float = 0
    free_won: float = 0
    free_expected: float = 0
    capped: float = 0
    capped_won: float = 0
    capped_expected: float = 0
    tasks: float = 0
    uses: float = 0
    successes: float = 0


Numbers = TypeVar("Numbers", Sums, Totals)


@dataclass(frozen=True)
class Figures:
    confidence: float
    effectiveness: float
    effectiveness_low: float
    effectiveness_high: float
    successes: int
    failures: int
    harmful: bool
    value: float


def cap_at(moment: datetime) -> float:
    return float(2 ** min((moment - EPOCH) / HALF_LIFE, 500))  # a restored date may be centuries ahead


def added(start: Numbers, plus: Numbers, minus: Numbers) -> Numbers:
    sums: list[Any] = [held + (more - less) for held, more, less in zip(start, plus, minus, strict=True)]
    return type(start)(*sums)


def sums_by_task(evidence: Iterable[Evidence]) -> dict[str, Sums]:
    """Each run counts once, by a direct outcome rather than one that came through a link."""
    ordered = sorted(evidence, key=lambda item: (not item.linked, item.weight, item.baseline, item))
    sums = defaultdict[str, Sums](Sums)
    for item in {item.trial: item for item in ordered}.values():
        weight = item.weight * cap_at(item.occurred_at) * (LINKED_SHARE if item.linked else 1)
        used = int(not item.linked)
        one = Sums(weight, weight * item.success, weight * item.baseline, 1, used, used * item.success)
        sums[item.task] = added(sums[item.task], one, Sums())
    return dict(sums)


def share_of(task: Sums, cap: float) -> Totals:
    counts = (task.uses > 0, task.uses, task.successes)
    if task.weight > cap:
        return Totals(0, 0, 0, 1, task.won / task.weight, task.expected / task.weight, *counts)
    return Totals(task.weight, task.won, task.expected, 0, 0, 0, *counts)


def figures_from(totals: Totals, cap: float) -> Figures:
    total = round(totals.free / cap + totals.capped, DIGITS)
    won = round(totals.free_won / cap + totals.capped_won, DIGITS)
    expected = round(totals.free_expected / cap + totals.capped_expected, DIGITS)
    interval = beta(1 + won, 1 + total - won)
    confidence = min(1.0, max(0.0, 0.5 + (won - expected) / (2 + total)))
    return Figures(
        confidence=confidence,
        effectiveness=(1 + won) / (2 + total),
        effectiveness_low=interval.low,
        effectiveness_high=interval.high,
        successes=int(totals.successes),
        failures=int(totals.uses - totals.successes),
        harmful=totals.tasks >= TASKS_TO_PROVE_HARM and interval.high * total < expected,
        value=0.7 * confidence + 0.3 * min(totals.uses / 10, 1),
    )


def shrunk_rate(successes: int, decided: int) -> float:
    """A smoothed success rate, which is 0.5 with no runs and nears the observed rate with many."""
    return (successes + 1) / (decided + 2)


class Trusted(Protocol):
    @property
    def vouched_for(self) -> bool: ...
    @property
    def confidence(self) -> float: ...
    @property
    def created_at(self) -> datetime: ...


def trust(memory: Trusted) -> tuple[bool, float, float]:
    """A sort key for trust: pinned or approved by a person, then higher confidence, then greater age."""
    return memory.vouched_for, round(memory.confidence, 6), -memory.created_at.timestamp()
