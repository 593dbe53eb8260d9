"""Recurring tool errors over time. They show a change long before a success rate does."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import fmean
from typing import Literal

from django.db.models import QuerySet
from django.db.models.fields.json import KT
from pydantic import Field

from analytics.latest import Run, as_text, by_domain, divided, newest_first
from memories.db.sql import among
from memories.models import Bank, Finding, Memory, Trajectory
from memories.rules.lift import Sample, measure
from memories.schemas.filters import DomainPeriod
from memories.schemas.outputs import MemoryOut, Output

LATEST_RUNS = 2000


class Stretch(Output):
    """Consecutive runs of the error's domain."""

    start: datetime
    end: datetime
    domain_runs: int
    runs: int = Field(description="Runs that met the error.")
    share: float
    recovered: int
    calls_to_recover: float | None = Field(description="The mean, from the error to the call that worked.")


class RecurringError(Stretch):
    domain: str
    tool: str
    error: str
    signature: str
    over_time: list[Stretch] = Field(description="Up to ten stretches with equal numbers of runs.")
    earlier: Stretch = Field(description="The first half of the runs.")
    lately: Stretch = Field(description="The second half.")
    lesson: MemoryOut | None

    @property
    def name(self) -> str:
        """The error as "tool: message", without repeating the tool's name if the message starts with it."""
        return f"{self.tool}: {self.error.removeprefix(f'{self.tool}: ')}"


class Half(Output):
    runs: int
    share: float = Field(description="Of those runs, the ones that met a recurring error.")
    calls_to_recover: float | None


class Course(Output):
    """The trend of all recurring errors. Runs are halved per domain, so the domain mix cannot skew it."""

    earlier: Half
    lately: Half
    frequency: Literal["rarer", "commoner", "unclear"] = Field(description="Unclear if chance explains it.")
    recovery: Literal["quicker", "slower", "unclear"]


class ErrorReport(Output):
    items: list[RecurringError]
    count: int
    course: Course | None


ErrorKey = tuple[str, str]
"""A domain and a signature."""
Meetings = dict[str, int | None]
"""Maps the id of each run that met an error to the calls it took to recover, or None if it did not."""


def recurring_errors(bank: Bank, query: DomainPeriod, rows: slice) -> ErrorReport:
    """A page of the errors that two or more of the latest runs met, commonest first."""
    latest = newest_first(query.runs(bank))[:LATEST_RUNS]
    runs = by_domain(latest)
    met, examples = errors_in(latest)
    recurring = sorted(
        (key for key in met if len(met[key]) >= 2 and len(runs[key[0]]) >= 2),
        key=lambda key: (-len(met[key]), key),
    )
    lesson_of = {key: MemoryOut.of(lesson) for key, lesson in lessons_of(bank, recurring[rows]).items()}
    items = [
        RecurringError.of(
            _stretch(runs[key[0]], met[key]),
            lesson=lesson_of.get(key),
            **examples[key],
            **_stretches(runs[key[0]], met[key]),
        )
        for key in recurring[rows]
    ]
    course = _course(
        [runs[domain] for domain in {key[0] for key in recurring}], [met[key] for key in recurring]
    )
    return ErrorReport(items=items, count=len(recurring), course=course)


def lessons_of(bank: Bank, errors: Sequence[ErrorKey]) -> dict[ErrorKey, Memory]:
    lessons = (
        Memory.of(bank).filter(signature__in=[signature for _, signature in errors]).exclude(signature="")
    )
    return {(lesson.domain, lesson.signature): lesson for lesson in lessons}


def errors_in(runs: QuerySet[Trajectory]) -> tuple[dict[ErrorKey, Meetings], dict[ErrorKey, dict[str, str]]]:
    """The runs that met each error, and each error's domain, signature, tool and message."""
    met: dict[ErrorKey, Meetings] = defaultdict(dict)
    examples = {}
    findings = Finding.objects.filter(among(runs), kind="error")
    details = [KT(f"details__{name}") for name in ("calls_to_recover", "tool", "error")]
    for domain, signature, run_id, calls, tool, error in findings.values_list(
        "domain", "signature", as_text("trajectory"), *details
    ):
        met[domain, signature][run_id] = calls and int(calls)
        examples[domain, signature] = {"domain": domain, "signature": signature, "tool": tool, "error": error}
    return met, examples


def _course(domains: list[list[Run]], errors: list[Meetings]) -> Course | None:
    if not errors:
        return None
    halves = (
        {run.id for runs in domains for run in runs[: len(runs) // 2]},
        {run.id for runs in domains for run in runs[len(runs) // 2 :]},
    )
    troubled = {run_id for met in errors for run_id in met}
    hits = [[run_id in troubled for run_id in half] for half in halves]
    calls = [
        [n for met in errors for run_id, n in met.items() if n is not None and run_id in half]
        for half in halves
    ]
    earlier, lately = (
        Half(runs=len(hit), share=fmean(hit), calls_to_recover=fmean(spent) if spent else None)
        for hit, spent in zip(hits, calls, strict=True)
    )
    frequency, recovery = (
        _change(hits[0], hits[1], "rarer", "commoner"),
        _change(calls[0], calls[1], "quicker", "slower"),
    )
    return Course.model_validate(
        {"earlier": earlier, "lately": lately, "frequency": frequency, "recovery": recovery}
    )


def _change(earlier: Sequence[float], lately: Sequence[float], down: str, up: str) -> str:
    change = measure(Sample.of(lately), Sample.of(earlier))
    return "unclear" if not change or not change.is_clear else down if change.difference < 0 else up


def _stretches(runs: Sequence[Run], met: Meetings) -> dict[str, object]:
    earlier, lately = (_stretch(half, met) for half in divided(runs, 2))
    over_time = [_stretch(part, met) for part in divided(runs)]
    return {"over_time": over_time, "earlier": earlier, "lately": lately}


def _stretch(runs: Sequence[Run], met: Meetings) -> Stretch:
    meetings = [met[run.id] for run in runs if run.id in met]
    recoveries = [calls for calls in meetings if calls is not None]
    return Stretch(
        start=datetime.fromtimestamp(runs[0].started_at, UTC),
        end=datetime.fromtimestamp(runs[-1].started_at, UTC),
        domain_runs=len(runs),
        runs=len(meetings),
        share=len(meetings) / len(runs),
        recovered=len(recoveries),
        calls_to_recover=fmean(recoveries) if recoveries else None,
    )
