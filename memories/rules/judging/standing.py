"""How far an LLM judge is believed, by its record on runs whose outcome is known."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from memories.rules.intervals import wilson

FEWEST_RUNS, FEWEST_OF_EACH = 20, 5
# A judge's skill is the share of successes that it calls a success, less the share of failures that it does.
# A guess has none, whatever it favours.
LEAST_SKILL, TRUSTED_SKILL = 0.2, 0.7
MOST_FALSE_SUCCESSES = 0.15


class Standing(StrEnum):
    UNTESTED = "untested"
    GUESSING = "guessing"
    FAIR = "fair"
    TRUSTED = "trusted"

    @property
    def weight(self) -> float:
        """What its verdict counts for, beside a reported one's 1."""
        return {"guessing": 0.0, "trusted": 1.0}.get(self, 0.5)


@dataclass(frozen=True)
class TrackRecord:
    """Counts of the runs that a judge called a success or a failure, by how they really ended."""

    successes: int
    successes_missed: int
    failures: int
    failures_missed: int

    @classmethod
    def of(cls, said_and_true: Iterable[tuple[str, str]]) -> Self:
        counts = Counter(said_and_true)
        missed, passed = counts["failure", "success"], counts["success", "failure"]
        return cls(
            counts["success", "success"] + missed, missed, counts["failure", "failure"] + passed, passed
        )

    @property
    def standing(self) -> Standing:
        runs, wrong = self.successes + self.failures, self.successes_missed + self.failures_missed
        if runs < FEWEST_RUNS or min(self.successes, self.failures) < FEWEST_OF_EACH:
            is_mostly_wrong = runs >= FEWEST_RUNS / 2 and wilson(wrong, runs).low > 0.5
            return Standing.GUESSING if is_mostly_wrong else Standing.UNTESTED
        false_successes = self.failures_missed / self.failures
        skill = round(1 - self.successes_missed / self.successes - false_successes, 9)
        if skill >= TRUSTED_SKILL and false_successes <= MOST_FALSE_SUCCESSES:
            return Standing.TRUSTED
        return Standing.FAIR if skill >= LEAST_SKILL else Standing.GUESSING
