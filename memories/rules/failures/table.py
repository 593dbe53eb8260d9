"""Which of a domain's runs show which facts, and the facts that are worth a test."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from memories.rules.failures.facts import Fact, Facts, Kind

ABSENT, NOWHERE = np.inf, -1
"""In a column of steps: the run lacks the fact, or it has the fact but no step shows it."""
FEWEST_RUNS, FEWEST_OWNERS = 8, 5
# A field with more values than this holds names, places or amounts, and not states.
MOST_STATES, MOST_NUMBERS = 8, 3
MOST_TOOLS, MOST_FACTS = 30, 1000
SIMILAR_TASKS = 10

Steps = NDArray[np.float64]
Marks = NDArray[np.bool_]


class Run(NamedTuple):
    facts: Facts
    failed: bool | None
    task: str
    who: tuple[str, ...] = ()
    """Its agent, model and version."""
    owner: str = ""
    """Its customer, if that is known."""
    vector: NDArray[np.float32] | None = None
    """Its task's embedding."""


class Table:
    """Runs, newest first. Each is in a group: its task if that repeats, or else a few similar tasks."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        decided = Counter(run.task for run in runs if run.failed is not None)
        self.repeats = np.array([decided[run.task] > 1 for run in runs], dtype=bool)
        self.groups = numbered([run.task for run in runs])
        self.groups[~self.repeats] = len(runs) + _similar(
            [run.vector for run in compress(runs, ~self.repeats)]
        )
        self._rows: dict[Fact, dict[int, int]] = defaultdict(dict)
        for row, run in enumerate(runs):
            for fact, step in run.facts.items():
                self._rows[fact][row] = step

    def steps(self, fact: Fact) -> Steps:
        """For each run, the step that shows the fact."""
        match fact.kind:
            case "unprepared":
                acted = self.steps(Fact("called", fact.tool))
                return np.where(self.steps(Fact("called", fact.name)) > acted, acted, ABSENT)
            case "omitted":
                made = self.has(Fact("called", fact.tool))
                return np.where(self._lacks(made, among=np.ones_like(made)), NOWHERE, ABSENT)
            case "no_option":
                used = self.steps(Fact("called", fact.tool))
                given = self.has(Fact("option", fact.tool, fact.name))
                return np.where(self._lacks(given, among=used < ABSENT), used, ABSENT)
        column, rows = np.full(len(self.runs), ABSENT), self._rows.get(fact, {})
        column[list(rows)] = list(rows.values())
        return column

    def has(self, fact: Fact) -> Marks:
        return self.steps(fact) < ABSENT

    def changes(self, tool: str) -> bool:
        """Whether the tool changes something in most runs that call it. `sed` often only reads."""
        return 2 * self._count(Fact("changed", tool)) > self._count(Fact("called", tool))

    def candidates(self) -> list[Fact]:
        """Return the facts to test, simplest first. To look at outcomes here would void the tests."""
        tools = [fact.tool for fact in self._common if fact.kind == "called"][:MOST_TOOLS]
        facts = [fact for fact in self._common if fact.kind != "changed"]
        facts += [fact._replace(kind="no_option") for fact in facts if fact.kind == "option"]
        for tool in filter(self.changes, tools):
            lapses = (Fact("unprepared", tool, other) for other in tools if other != tool)
            # To do without another tool is a lapse only where most runs use that first.
            facts += [f for f in lapses if 2 * self.has(f).sum() <= self._count(Fact("called", tool))]
            facts.append(Fact("omitted", tool))
        return sorted(facts, key=lambda fact: get_args(Kind).index(fact.kind))

    def _count(self, fact: Fact) -> int:
        return len(self._rows.get(fact, ()))

    @cached_property
    def _common(self) -> list[Fact]:
        values = Counter(fact._replace(value="") for fact in self._rows)
        least = min(2, self._owners(range(len(self.runs))))  # a script or a table may be named for a customer
        common = (
            fact
            for fact, rows in self._rows.items()
            if len(rows) >= FEWEST_RUNS
            and values[fact._replace(value="")] <= (MOST_NUMBERS if fact.value.isdigit() else MOST_STATES)
            and self._owners(rows) >= (FEWEST_OWNERS if fact.value else least)
        )
        return sorted(common, key=lambda fact: (-len(self._rows[fact]), fact))[:MOST_FACTS]

    def _owners(self, rows: Iterable[int]) -> int:
        return len({self.runs[row].owner or self.runs[row].task for row in rows})

    def _lacks(self, having: Marks, *, among: Marks) -> Marks:
        """Mark the runs that lack what a third of their task's runs have, or most runs of similar tasks."""
        have, could = (np.bincount(self.groups, marks)[self.groups] for marks in (having, among))
        return among & ~having & np.where(self.repeats, 3 * have >= could, 2 * have > could)


def numbered(names: Sequence[object]) -> NDArray[np.intp]:
    """Give equal names equal numbers, from 0 up."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)


def _similar(vectors: Sequence[NDArray[np.float32] | None]) -> NDArray[np.intp]:
    """Put each task in a group with the nearest ones that have none yet. Those with no vector are group 0."""
    groups = np.zeros(len(vectors), dtype=np.intp)
    rows = np.flatnonzero([vector is not None for vector in vectors])
    matrix = np.array([vector for vector in vectors if vector is not None])
    free = np.ones(len(rows), dtype=bool)
    for first in range(len(rows)):
        if free[first]:
            nearest = np.argsort(np.where(free, -(matrix @ matrix[first]), np.inf), kind="stable")
            chosen = nearest[: min(SIMILAR_TASKS, free.sum())]
            groups[rows[chosen]], free[chosen] = first + 1, False
    return groups
