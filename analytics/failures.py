"""The board of what goes wrong: silent patterns and recurring errors, with the runs behind each."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import Literal
from uuid import NAMESPACE_OID, UUID, uuid5

from django.db.models import QuerySet

from analytics.errors import errors_in, lessons_of
from analytics.latest import Run, as_text, by_domain, cutoff, divided, newest_first
from memories.db.sql import among
from memories.models import UNFINISHED, Bank, Finding, Memory, Mining, Pattern, Sighting, Trajectory
from memories.models.failures import LATEST_RUNS, SHOWN
from memories.rules.intervals import wilson
from memories.rules.lessons.phrases import code
from memories.rules.lift import FEWEST_TASKS, Sample, measure
from memories.schemas.filters import DomainPeriod

Course = Literal["too_early", "receding", "unchanged"]


@dataclass
class Problem:
    """A pattern or a recurring error. Its counts are of the runs that have an outcome."""

    id: UUID
    domain: str
    tool: str
    text: str
    domain_runs: Sequence[Run]
    showing: Collection[str]
    """The ids of the runs that show it."""
    memory: Memory | None = None
    pattern: Pattern | None = None
    signature: str = ""
    error: str = ""

    @cached_property
    def shown_by(self) -> list[Run]:
        return [run for run in self.domain_runs if run.id in self.showing]

    @cached_property
    def runs(self) -> int:
        return sum(run.failed is not None for run in self.shown_by)

    @cached_property
    def failures(self) -> int:
        return sum(bool(run.failed) for run in self.shown_by)

    @cached_property
    def tasks(self) -> int:
        return len({run.task for run in self.shown_by if run.failed is not None})

    @cached_property
    def _others(self) -> list[bool]:
        return [
            run.failed for run in self.domain_runs if run.failed is not None and run.id not in self.showing
        ]

    @property
    def usual_rate(self) -> float | None:
        """The failure rate of the domain's other runs."""
        return fmean(self._others) if self._others else None

    @cached_property
    def goes_with_failure(self) -> bool:
        """For an error, whether its interval, in which a task counts once, lies above the other runs'."""
        if self.pattern:
            return self.pattern.found and self.failures > 0
        if self.failures < 2 or not self._others:
            return False
        own = wilson(self.tasks * self.failures / self.runs, self.tasks)
        return own.low > wilson(sum(self._others), len(self._others)).high

    @property
    def over_time(self) -> list[float]:
        parts = filter(None, divided(self.domain_runs))
        return [fmean(run.id in self.showing for run in part) for part in parts]

    @property
    def course(self) -> Course | None:
        """Whether fewer runs show the pattern since its guardrail was made, beyond chance."""
        if not (pattern := self.pattern) or not (pattern.memory_id and pattern.guarded_at):
            return None
        # A sample of ones and zeros has the same sum as its squares.
        since = Sample(pattern.runs_since, pattern.seen_since, pattern.seen_since)
        change = measure(since, Sample(pattern.runs_before, pattern.seen_before, pattern.seen_before))
        if change and change.interval.high < 0:
            return "receding"
        expected = pattern.runs_since * pattern.seen_before / max(1, pattern.runs_before)
        return "too_early" if expected < FEWEST_TASKS else "unchanged"


@dataclass
class Board:
    problems: list[Problem]
    """First those that go with failure, by their failed runs; then the rest, by all their runs."""
    failures: int
    explained: int
    """Failed runs that show a pattern."""
    met_an_error: int
    """Other failed runs that met an error that goes with failure."""
    since: datetime | None
    searching: bool

    @property
    def unexplained(self) -> int:
        return self.failures - self.explained - self.met_an_error

    @property
    def unexplained_share(self) -> float | None:
        return self.unexplained / self.failures if self.failures else None


def failure_board(bank: Bank, query: DomainPeriod) -> Board:
    # Only a domain's latest runs are mined, so the filters choose among those.
    since = cutoff(DomainPeriod(domain=query.domain).runs(bank))
    mined = query.runs(bank).filter(DomainPeriod(since=since).during("started_at"), expired=False)
    chosen = newest_first(mined)[:LATEST_RUNS]
    runs = by_domain(chosen)
    patterns = [each for each in _patterns(bank, chosen, runs) if each.shown_by or each.memory]
    errors = _errors(bank, chosen, runs)
    explained = _failed_runs(patterns)
    return Board(
        problems=sorted([*patterns, *errors], key=_rank),
        failures=sum(bool(run.failed) for domain_runs in runs.values() for run in domain_runs),
        explained=len(explained),
        met_an_error=len(_failed_runs(errors) - explained),
        since=since,
        searching=Mining.of(bank).filter(UNFINISHED, domain__in=list(runs)).exists(),
    )


def steps_of(problem: Problem, runs: Sequence[Trajectory]) -> dict[UUID, int | None]:
    """Return the step that shows the problem, for each of the runs."""
    if problem.pattern:
        return dict(problem.pattern.sightings.filter(trajectory__in=runs).values_list("trajectory", "step"))
    findings = Finding.objects.filter(trajectory__in=runs, signature=problem.signature)
    return {run_id: min(steps, default=None) for run_id, steps in findings.values_list("trajectory", "steps")}


def _patterns(bank: Bank, chosen: QuerySet[Trajectory], runs: dict[str, list[Run]]) -> list[Problem]:
    patterns = list(
        Pattern.of(bank).filter(SHOWN, domain__in=list(runs)).select_related("memory__merged_into")
    )
    showing = defaultdict(set)
    sightings = Sighting.objects.filter(among(chosen), pattern__in=patterns)
    for pattern_id, run_id in sightings.values_list(as_text("pattern"), as_text("trajectory")):
        showing[pattern_id].add(run_id)
    return [
        Problem(
            each.id,
            each.domain,
            each.tool,
            each.text,
            runs[each.domain],
            showing[str(each.id)],
            each.memory and (each.memory.merged_into or each.memory),
            each,
        )
        for each in patterns
    ]


def _errors(bank: Bank, chosen: QuerySet[Trajectory], runs: dict[str, list[Run]]) -> list[Problem]:
    met, about = errors_in(chosen)
    recurring = [key for key in met if len(met[key]) > 1 and key[0] in runs]
    lessons, problems = lessons_of(bank, recurring), []
    for key in recurring:
        (domain, signature), tool, error = key, about[key]["tool"], about[key]["error"]
        problem_id, text = uuid5(NAMESPACE_OID, "\n".join(key)), _sentence(tool, error)
        problems.append(
            Problem(
                problem_id,
                domain,
                tool,
                text,
                runs[domain],
                met[key],
                lessons.get(key),
                signature=signature,
                error=error,
            )
        )
    return problems


def _sentence(tool: str, error: str) -> str:
    message = error.removeprefix(f"{tool}: ")
    return f"{code(tool)} failed with “{message}”." if message else f"{code(tool)} failed with no message."


def _failed_runs(problems: Sequence[Problem]) -> set[str]:
    return {run.id for each in problems if each.goes_with_failure for run in each.shown_by if run.failed}


def _rank(problem: Problem) -> tuple[bool, int, bool, str]:
    size = problem.failures if problem.goes_with_failure else len(problem.showing)
    return not problem.goes_with_failure, -size, not problem.pattern, problem.text
