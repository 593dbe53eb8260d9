from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from pydantic import AfterValidator

from memories.access.actors import Actor
from memories.models import UNFINISHED, Bank, Finding, Judge, Memory, Result, Status, Trajectory
from memories.rules.redaction import clean
from memories.schemas.filters import WHO, RunFilter
from memories.views.base import page
from memories.views.evidence import source_runs
from memories.views.listing import distinct, narrowing, paginate, read_query, who_options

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
        if self.exact:
            runs = runs.filter(domain=self.domain)
        if self.taught:
            runs = runs.filter(id__in=source_runs(Memory.of(bank).find(self.taught)).values("trajectory"))
        if self.aided is not None:
            runs = runs.filter(aided=self.aided)
        if self.waiting is not None:
            runs = runs.filter(UNFINISHED if self.waiting else ~UNFINISHED)
        if self.expired is not None:
            runs = runs.filter(expired=self.expired)
        if self.by_llm:
            runs = runs.filter(verdict_source=Judge.LLM)
        if self.error:
            met = Finding.of(bank).filter(domain=self.domain, signature=self.error, kind="error")
            runs = runs.filter(id__in=met.values("trajectory"))
        if self.task_of:
            runs = runs.filter(Trajectory.of(bank).find(self.task_of).same_task)
        return runs


@page()
def run_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, every_run = read_query(request, RunListFilter), Trajectory.of(actor.bank)
    context = {
        **narrowing(request, filters, controls=WHO),
        "sort": filters.sort,
        "page": paginate(
            request, filters.runs(actor.bank).defer("verdict_reasoning", "feedback", "solution")
        ),
        "unjudged": filters.model_copy(update={"decided": False}).runs(actor.bank).exists(),
        "domains": distinct(every_run, "domain"),
        **who_options(actor.bank),
        "troubles": [("true", "With tool errors"), ("false", "Without tool errors")],
        "verdicts": Result.choices,
        "statuses": Status.choices,
        "judgements": [("true", "Judged"), ("false", "Awaiting an outcome")],
    }
    return TemplateResponse(request, "runs/list.html", context)
