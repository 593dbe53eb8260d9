"""Finding the facts that go with failure in one domain, and folding those that say the same."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from memories.rules.failures.comparison import Comparison, Effect
from memories.rules.failures.facts import Fact
from memories.rules.failures.table import Marks, Run, Table
from memories.rules.intervals import wilson

Basis = Literal["within_tasks", "across_tasks"]

# How often a domain in which nothing goes with failure may show a pattern, and the share of false ones else.
FALSE_ALARM_RATE, FALSE_DISCOVERY_RATE = 0.01, 0.05
# A lookup is more often a sign of trouble than its cause, so it has to go with more failure.
LEAST_DIFFERENCE, LEAST_FOR_A_LOOKUP = 0.1, 0.25
MOST_RUNS_A_TASK, MOST_PATTERNS = 12, 20
SAME_RUNS, MOST_FAILURES = 0.8, 2 / 3


@dataclass(frozen=True, eq=False)
class Pattern:
    fact: Fact
    basis: Basis
    effect: Effect
    runs: Marks
    """Which of the table's runs have an outcome and show the fact."""


def mine(table: Table) -> list[Pattern]:
    with threadpool_limits(1, user_api="blas"):
        return _Search(table).patterns()


class _Search:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.failed = np.array([bool(run.failed) for run in table.runs], dtype=bool)
        self.decided = np.array([run.failed is not None for run in table.runs], dtype=bool)
        counted = _among_latest(table.runs)
        self.rows: dict[Basis, Marks] = {
            "within_tasks": counted & table.repeats,
            "across_tasks": counted & ~table.repeats,
        }
        self.comparisons = {
            basis: Comparison(
                self.failed[rows],
                table.groups[rows].tolist(),
                [run.who for run in compress(table.runs, rows)],
            )
            for basis, rows in self.rows.items()
            if rows.any()
        }

    def patterns(self) -> list[Pattern]:
        found = list(filter(self._matters, _discoveries(list(self._tested()))))
        kept: list[Pattern] = []
        for pattern in found:
            if not any(self._repeats(pattern, stronger) for stronger in kept):
                kept.append(pattern)
        return [wide for wide in kept if not any(self._narrows(other, wide) for other in kept)][
            :MOST_PATTERNS
        ]

    def _tested(self) -> Iterator[Pattern]:
        """Of a tool's facts that cover the same runs, test only the simplest."""
        covered: dict[str, list[Marks]] = defaultdict(list)
        for fact in self.table.candidates():
            runs = self.table.has(fact) & self.decided
            if not any(_are_same(runs, simpler) for simpler in covered[fact.tool]):
                covered[fact.tool].append(runs)
                for basis, comparison in self.comparisons.items():
                    if effect := comparison.effect(runs[self.rows[basis]]):
                        yield Pattern(fact, basis, effect, runs)

    def _matters(self, pattern: Pattern) -> bool:
        least = LEAST_DIFFERENCE if self.table.changes(pattern.fact.tool) else LEAST_FOR_A_LOOKUP
        return pattern.effect.low > 0 and pattern.effect.difference >= least

    def _repeats(self, pattern: Pattern, stronger: Pattern) -> bool:
        if _are_same(pattern.runs, stronger.runs):
            return True
        if not (pattern.runs & ~stronger.runs).any():
            return not self._is_worse(pattern.runs, stronger.runs & ~pattern.runs)
        return self._is_shadow(pattern, stronger)

    def _narrows(self, narrow: Pattern, wide: Pattern) -> bool:
        """Whether one pattern names the condition under which a wider one does most of its harm."""
        within = narrow is not wide and not (narrow.runs & ~wide.runs).any()
        return within and self.failed[narrow.runs].sum() >= MOST_FAILURES * self.failed[wide.runs].sum()

    def _is_worse(self, runs: Marks, others: Marks) -> bool:
        return bool(wilson(self.failed[runs].sum(), runs.sum()).low > self.failed[others].mean())

    def _is_shadow(self, pattern: Pattern, stronger: Pattern) -> bool:
        """Whether most of its difference goes once the stronger pattern is allowed for."""
        rows = self.rows[pattern.basis]
        left = self.comparisons[pattern.basis].effect(pattern.runs[rows], given=stronger.runs[rows])
        return not left or left.difference < pattern.effect.difference / 2


def _are_same(one: Marks, other: Marks) -> bool:
    """Whether both have nearly the same runs, and so lack nearly the same."""
    return bool((one ^ other).sum() <= (1 - SAME_RUNS) * min((one | other).sum(), (~one | ~other).sum()))


def _discoveries(tested: list[Pattern]) -> list[Pattern]:
    """Apply Simes's test to the whole, then Benjamini and Hochberg's to each. Strongest first."""
    ranked = sorted(tested, key=lambda pattern: -round(pattern.effect.score, 6))
    rates = [pattern.effect.p_value * len(ranked) / rank for rank, pattern in enumerate(ranked, 1)]
    if min(rates, default=1) > FALSE_ALARM_RATE:
        return []
    return ranked[: max(rank for rank, rate in enumerate(rates, 1) if rate <= FALSE_DISCOVERY_RATE)]


def _among_latest(runs: Sequence[Run]) -> Marks:
    """Mark each task's latest few runs that have an outcome, so that no task outweighs the rest."""
    seen: Counter[str] = Counter()
    marks = np.zeros(len(runs), dtype=bool)
    for row, run in enumerate(runs):
        if run.failed is not None:
            seen[run.task] += 1
            marks[row] = seen[run.task] <= MOST_RUNS_A_TASK
    return marks
