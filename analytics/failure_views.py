"""The pages under Failures: the board, one of its rows, errors, tasks and agents."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from pydantic import BaseModel, PositiveInt

from analytics.agents import By, Pair, agent_report
from analytics.errors import LATEST_RUNS, ErrorReport, recurring_errors
from analytics.failures import Problem, failure_board, steps_of
from analytics.sentences import state_comparison, state_errors
from analytics.task_table import Show, TaskQuery, TaskReport, task_report
from analytics.windows import WindowChoice, choose_window, filters
from memories.access.actors import Actor, Permission
from memories.errors import NotFound
from memories.failures.guardrails import guard_error, guard_pattern, proposed_wording
from memories.failures.twins import with_twins
from memories.models import Bank, Memory, Trajectory
from memories.rules.failures.wording import draft_against_error
from memories.schemas.fields import Domain, Name
from memories.schemas.filters import DomainPeriod
from memories.schemas.inputs import Guardrail, parse
from memories.views.base import POSTING, page
from memories.views.forms import GuardrailForm, posted, showing_refusals
from memories.views.listing import PAGE_SIZE, distinct, is_untouched, paginate, read_query

Report = TypeVar("Report", ErrorReport, TaskReport)

TASK_TABS = {"failing": "Always fail", "flaky": "Come and go", "all": "All"}


class Choice(WindowChoice):
    domain: Domain = ""
    domain_of: UUID | None = None
    """A run whose domain is meant. An alert links by it, since it may not name the domain."""
    show: Show | None = None
    by: By = "agent"
    a: Name = ""
    b: Name = ""


class PageChoice(BaseModel):
    page: PositiveInt = 1


@page()
def board(request: HttpRequest, actor: Actor) -> HttpResponse:
    query, context = _scope(request, actor.bank)
    found = failure_board(actor.bank, query)
    context |= {"board": found, "page": paginate(request, found.problems)}
    return TemplateResponse(request, "analytics/failures.html", context)


@page()
def failure(request: HttpRequest, actor: Actor, problem_id: UUID) -> HttpResponse:
    return _failure(request, actor, problem_id)


@page(Permission.CURATE, POSTING)
def guard(request: HttpRequest, actor: Actor, problem_id: UUID) -> HttpResponse:
    return _failure(request, actor, problem_id)


@page()
def errors(request: HttpRequest, actor: Actor) -> HttpResponse:
    query, context = _scope(request, actor.bank)
    report, shown = _paged(request, lambda rows: recurring_errors(actor.bank, query, rows))
    context |= {
        "errors": report,
        "page": shown,
        "statement": state_errors(report),
        "latest_runs": LATEST_RUNS,
    }
    return TemplateResponse(request, "analytics/errors.html", context)


@page()
def tasks(request: HttpRequest, actor: Actor) -> HttpResponse:
    query, context = _scope(request, actor.bank)
    asked = TaskQuery(**dict(query), show=context["choice"].show or "failing")
    report, shown = _paged(request, lambda rows: task_report(actor.bank, asked, rows))
    context |= {"tasks": report, "page": shown, "show": asked.show, "tabs": TASK_TABS.items()}
    return TemplateResponse(request, "analytics/tasks.html", context)


@page()
def agents(request: HttpRequest, actor: Actor) -> HttpResponse:
    query, context = _scope(request, actor.bank)
    pair = Pair(**dict(query), **context["choice"].model_dump(include={"by", "a", "b"}))
    report = agent_report(actor.bank, pair)
    shown = paginate(request, report.items)
    context |= {
        "report": report,
        "page": shown,
        "rows": [(row, context["scope"] | {pair.by: row.name}) for row in shown],
        "tabs": get_args(By),
        "names": sorted(row.name for row in report.items if row.name),
        "statement": state_comparison(report, pair) if pair.a or pair.b else None,
    }
    return TemplateResponse(request, "analytics/agents.html", context)


def _scope(request: HttpRequest, bank: Bank) -> tuple[DomainPeriod, dict[str, Any]]:
    """Return the runs that the page's filters choose, and the context of those filters."""
    choice = read_query(request, Choice)
    if choice.domain_of:
        choice.domain = (
            Trajectory.of(bank).filter(id=choice.domain_of).values_list("domain", flat=True).first() or ""
        )
    window = choose_window(bank, choice)
    domains = distinct(Trajectory.of(bank), "domain")
    context = {"choice": choice, "domain_options": domains, "untouched": not domains and is_untouched(bank)}
    context["kept"] = choice.model_dump(include={"show", "by", "a", "b"}, exclude_unset=True)
    context["scope"] = window.choice | {"domain": choice.domain}
    return DomainPeriod(**dict(window.period), domain=choice.domain), context | filters(bank, window)


def _paged(request: HttpRequest, report_of: Callable[[slice], Report]) -> tuple[Report, Any]:
    def report(number: int) -> Report:
        return report_of(slice((number - 1) * PAGE_SIZE, number * PAGE_SIZE))

    number = read_query(request, PageChoice).page
    found = report(number)
    shown = paginate(request, range(found.count))
    return found if shown.number == number else report(shown.number), shown  # past the end: the last page


def _failure(request: HttpRequest, actor: Actor, problem_id: UUID) -> HttpResponse:
    query, context = _scope(request, actor.bank)
    problem = next((p for p in failure_board(actor.bank, query).problems if p.id == problem_id), None)
    if not problem:
        raise NotFound("The board has no such row for these filters. Newer runs may no longer show it.")
    wording = (
        proposed_wording(problem.pattern)
        if problem.pattern
        else draft_against_error(problem.tool, problem.error)
    )
    replaceable = problem.pattern and problem.memory and problem.memory.status == Memory.Status.RETIRED
    form = GuardrailForm(posted(request), initial=wording)
    if form.is_valid():
        with showing_refusals(form):
            _guard(request, actor, problem, parse(Guardrail, form.cleaned_data))
            return redirect(f"{reverse('failure', args=[problem.id])}?{request.GET.urlencode()}")
    failed_first = sorted(problem.shown_by, key=lambda run: (not run.failed, -run.started_at))
    shown = paginate(request, [run.id for run in failed_first])
    stored = Trajectory.objects.defer("verdict_reasoning", "feedback", "solution").in_bulk(list(shown))
    runs = [stored[UUID(run_id)] for run_id in shown if UUID(run_id) in stored]
    steps, solved = steps_of(problem, runs), with_twins(runs)
    rows = [(run, steps.get(run.id), run.id in solved) for run in runs]
    context |= {"problem": problem, "form": form, "replaceable": replaceable, "page": shown, "rows": rows}
    return TemplateResponse(request, "analytics/failure.html", context, status=422 if form.errors else 200)


def _guard(request: HttpRequest, actor: Actor, problem: Problem, wording: Guardrail) -> None:
    if problem.pattern:
        added = guard_pattern(actor, problem.id, wording)
    else:
        added = guard_error(actor, problem.domain, problem.signature, wording)
    if added.created:
        messages.success(request, "The guardrail is saved. Agents get it for tasks like these from now on.")
    else:
        messages.info(request, "This has a lesson already, so nothing was added. You can edit that one.")
