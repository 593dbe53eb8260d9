"""Success rates, over the runs that have a non-heuristic verdict of success or failure."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Self

from django.db.models import Count, QuerySet
from pydantic import Field

from memories.models import Judge, Result, Trajectory
from memories.rules.intervals import wilson
from memories.schemas.outputs import Output

# With fewer decided runs than this, pages show counts instead of a rate.
FEWEST_FOR_A_RATE = 10

COUNTS = ("runs", "successes", "failures", "aborted", "heuristic_successes", "heuristic_failures")
PLURALS: dict[str, str] = {Result.SUCCESS: "successes", Result.FAILURE: "failures", Result.ABORTED: "aborted"}


class Tally(Output):
    runs: int = 0
    successes: int = 0
    failures: int = 0
    aborted: int = Field(0, description="Runs that ended for a reason outside the task. They enter no rate.")
    unknown: int = Field(0, description="Runs with no verdict, an unknown one or only a heuristic one.")
    heuristic_successes: int = Field(0, description="Undecided runs that the heuristic calls a success.")
    heuristic_failures: int = Field(0, description="Undecided runs that the heuristic calls a failure.")
    success_rate: float | None = Field(None, description="Of the decided runs; null without any.")
    low: float | None = Field(None, description="The lower end of the rate's 95% interval.")
    high: float | None = None

    @classmethod
    def from_counts(cls, counts: Any) -> Self:
        successes, decided = counts["successes"], counts["successes"] + counts["failures"]
        rate = (
            {"success_rate": successes / decided, **wilson(successes, decided)._asdict()} if decided else {}
        )
        return cls.model_validate({**counts, **rate, "unknown": counts["runs"] - decided - counts["aborted"]})

    def without(self, part: "Tally") -> "Tally":
        return Tally.from_counts({name: max(0, getattr(self, name) - getattr(part, name)) for name in COUNTS})

    @property
    def decided(self) -> int:
        return self.successes + self.failures

    @property
    def guessed(self) -> int:
        return self.heuristic_successes + self.heuristic_failures

    @property
    def steady_rate(self) -> float | None:
        return self.success_rate if self.decided >= FEWEST_FOR_A_RATE else None


def verdict_counts(runs: QuerySet[Trajectory], *fields: str) -> list[dict[str, Any]]:
    """Count runs by `fields` and verdict. One GROUP BY is several times faster than filtered counts."""
    return list(runs.order_by().values(*fields, "outcome", "verdict_source").annotate(n=Count("*")))


def add_up(rows: Iterable[dict[str, Any]]) -> Tally:
    counts = dict.fromkeys(COUNTS, 0)
    for row in rows:
        counts["runs"] += row["n"]
        if name := PLURALS.get(row["outcome"]):
            counts[f"heuristic_{name}" if row["verdict_source"] == Judge.HEURISTIC else name] += row["n"]
    return Tally.from_counts(counts)


def add_up_by(rows: Iterable[dict[str, Any]], field: str) -> dict[Any, Tally]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[field]].append(row)
    return {key: add_up(group) for key, group in groups.items()}
