from collections.abc import Collection
from typing import Annotated
from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from pydantic import AfterValidator

from memories.access.actors import Actor
from memories.db.sql import among
from memories.models import (
    DECIDED,
    UNFINISHED,
    Bank,
    Finding,
    Judge,
    Memory,
    Result,
    Source,
    Status,
    Trajectory,
)
from memories.models.failures import LATEST_RUNS
from memories.rules.redaction import clean
from memories.rules.text import shorten
from memories.runs.counts import count_runs, total
from memories.schemas.filters import WHO, RunFilter
from memories.views.base import page
from memories.views.evidence import source_runs, title_of
from memories.views.listing import distinct, narrowing, paginate, read_query, who_options

TALLIED = {"since", "until", *WHO, "domain", "exact", "verdict", "decided", "aided", "sort"}
BY_TIME = ("started", "-started")

Signature = Annotated[str, AfterValidator(clean)]


class RunListFilter(RunFilter):
    exact: bool = False
    taught: UUID | None = None
    aided: bool | None = None
    waiting: bool | None = None
    expired: bool | None = None
    by_llm: bool = False
    error: Signature = ""
    task_of: UUID | None = None

    def runs(self, bank: Bank) -> QuerySet[Trajectory]:
        runs = super().runs(bank)
        if self.taught:
            runs = runs.filter(id__in=self._sources(bank).values("trajectory"))
        if self.waiting is not None:
            runs = runs.filter(UNFINISHED if self.waiting else ~UNFINISHED)
        if self.expired is not None:
            runs = runs.filter(expired=self.expired)
        if self.by_llm:
            runs = runs.filter(verdict_source=Judge.LLM)
        if self.error:
            runs = runs.filter(id__in=self._findings(bank).values("trajectory"))
        if self.task_of:
            runs = runs.filter(Trajectory.of(bank).find(self.task_of).same_task)
        return runs

    def on_tallies(self) -> Q:
        chosen = super().on_tallies() & (Q(domain=self.domain) if self.exact else Q())
        if self.verdict in (Result.SUCCESS, Result.FAILURE) and self.decided is None:
            chosen &= DECIDED  # as in a rate, a guess does not count
        return chosen if self.aided is None else chosen & Q(aided=self.aided)

    def names(self, bank: Bank) -> dict[str, str]:
        """What the filters that hold an id or a signature stand for."""
        names = {"taught": title_of(bank, self.taught)} if self.taught else {}
        if self.task_of:
            names["task_of"] = shorten(Trajectory.of(bank).find(self.task_of).task, 100)
        if self.error and (met := self._findings(bank).values_list("details", flat=True)[:1]):
            names["error"] = f"{met[0]['tool']}: {met[0]['error']}"
        return names

    def steps_in(self, bank: Bank, runs: Collection[Trajectory]) -> dict[UUID, int]:
        """By run, the first step with the error or the lesson that the runs were chosen by."""
        if not (self.error or self.taught):
            return {}
        found = self._findings(bank) if self.error else self._sources(bank)
        cited = found.filter(trajectory__in=runs).values_list("trajectory", "steps")
        return {run_id: steps[0] for run_id, steps in cited if steps}

    def _sources(self, bank: Bank) -> QuerySet[Source]:
        return source_runs(Memory.of(bank).find(self.taught or ""))

    def _findings(self, bank: Bank) -> QuerySet[Finding]:
        domains = [self.domain] if self.exact else ["", *distinct(Trajectory.of(bank), "domain")]
        return Finding.of(bank).filter(domain__in=domains, signature=self.error, kind="error")

    def count(self, bank: Bank) -> int | None:
        """How many runs match, if the tallies can tell."""
        return total(count_runs(bank, self)) if self.model_fields_set <= TALLIED else None


@page()
def run_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, every_run = read_query(request, RunListFilter), Trajectory.of(actor.bank)
    runs, count = filters.runs(actor.bank), filters.count(actor.bank)
    # Only time has an index, so any other order is of the latest runs.
    is_cut = filters.sort not in BY_TIME and runs.order_by()[LATEST_RUNS:].exists()
    if is_cut:
        latest = among(runs.order_by("-started_at", "id")[:LATEST_RUNS], "id")
        runs, count = Trajectory.objects.filter(latest).order_by(*filters.order()), LATEST_RUNS
    shown = paginate(request, runs.defer("verdict_reasoning", "feedback", "solution"), count=count)
    steps = filters.steps_in(actor.bank, list(shown))
    context = {
        **narrowing(request, filters, controls=WHO, names=filters.names(actor.bank)),
        "sort": filters.sort,
        "sorted_among": is_cut and LATEST_RUNS,
        "page": shown,
        "rows": [(run, steps.get(run.id)) for run in shown],
        "unjudged": _any_unjudged(actor.bank, filters),
        "domains": distinct(every_run, "domain"),
        **who_options(actor.bank),
        "troubles": [("true", "With tool errors"), ("false", "Without tool errors")],
        "verdicts": Result.choices,
        "statuses": Status.choices,
        "judgements": [("true", "Judged"), ("false", "Awaiting an outcome")],
    }
    return TemplateResponse(request, "runs/list.html", context)


def _any_unjudged(bank: Bank, filters: RunListFilter) -> bool:
    unjudged = filters.model_copy(update={"decided": False})
    return bool(count_runs(bank, unjudged)) and unjudged.runs(bank).exists()
