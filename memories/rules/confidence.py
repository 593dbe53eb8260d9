"""Computes a memory's confidence and effectiveness from its outcomes. docs/concepts.md has the formulas."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

from memories.rules.intervals import beta

HALF_LIFE = timedelta(days=180)
LINKED_SHARE = 0.15
TASKS_TO_PROVE_HARM = 10


@dataclass(frozen=True)
class Evidence:
    """One outcome. Outcomes that share a `trial` are one run; those that share a `task` are correlated."""

    trial: str
    task: str
    success: bool
    weight: float
    baseline: float
    occurred_at: datetime
    linked: bool = False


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
    last_used_at: datetime | None


def compute_figures(evidence: Iterable[Evidence], *, now: datetime) -> Figures:
    trials = _once_each(evidence)
    weighed = _weigh(trials, now)
    total = sum(weight for weight, _ in weighed)
    won = sum(weight for weight, trial in weighed if trial.success)
    expected = sum(weight * trial.baseline for weight, trial in weighed)
    interval = beta(1 + won, 1 + total - won)
    confidence = min(1.0, max(0.0, 0.5 + (won - expected) / (2 + total)))
    own = [trial for trial in trials if not trial.linked]
    successes = sum(trial.success for trial in own)
    proven = len({trial.task for trial in own}) >= TASKS_TO_PROVE_HARM
    return Figures(
        confidence=confidence,
        effectiveness=(1 + won) / (2 + total),
        effectiveness_low=interval.low,
        effectiveness_high=interval.high,
        successes=successes,
        failures=len(own) - successes,
        harmful=proven and interval.high * total < expected,
        value=0.7 * confidence + 0.3 * min(len(own) / 10, 1),
        last_used_at=max((trial.occurred_at for trial in own), default=None),
    )


def shrunk_rate(successes: int, decided: int) -> float:
    """A smoothed success rate, which is 0.5 with no runs and nears the observed rate with many."""
    return (successes + 1) / (decided + 2)


def _once_each(evidence: Iterable[Evidence]) -> list[Evidence]:
    """Keeps one outcome per run, preferring a direct one to one that came through a linked memory."""
    ordered = sorted(evidence, key=lambda item: (not item.linked, item.weight, item.baseline, item.success))
    return list({item.trial: item for item in ordered}.values())


def _weigh(trials: list[Evidence], now: datetime) -> list[tuple[float, Evidence]]:
    weights = [trial.weight * 0.5 ** max(0, (now - trial.occurred_at) / HALF_LIFE) for trial in trials]
    weights = [w * LINKED_SHARE if trial.linked else w for w, trial in zip(weights, trials, strict=True)]
    by_task: dict[str, float] = defaultdict(float)
    for weight, trial in zip(weights, trials, strict=True):
        by_task[trial.task] += weight
    return [(w / max(1, by_task[trial.task]), trial) for w, trial in zip(weights, trials, strict=True)]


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
