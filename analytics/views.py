from collections.abc import Callable
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django_htmx.http import HttpResponseClientRefresh

from analytics.agents import Pair, agent_report
from analytics.census import Census
from analytics.chart import draw
from analytics.domains import DomainRow, busiest_first, domain_table
from analytics.errors import recurring_errors
from analytics.evaluations import latest_evaluations, show_evaluation
from analytics.failures import failure_board
from analytics.high_value import best_supported, high_value
from analytics.lift import LiftQuery, LiftReport, bounded, lift_report
from analytics.overview import figures
from analytics.sentences import lift_label, state_errors, state_lift
from analytics.series import SERIES
from analytics.windows import Window, WindowChoice, choose_window, filters
from memories.access.actors import Actor
from memories.judge.report_card import LlmJudge, llm_judge
from memories.models import Bank, Evaluation, Judge, Verdict
from memories.pipeline.queues import backlog
from memories.rules.judging.standing import Standing
from memories.schemas.filters import DomainPeriod
from memories.views.base import page
from memories.views.listing import is_untouched, paginate, read_query, read_sort

ROWS_IN_A_CARD, FAILURES_IN_A_CARD, ERRORS_IN_A_CARD = 8, 5, 3
DOMAIN_ORDERS: dict[str, Callable[[DomainRow], Any]] = {
    "domain": lambda row: row.domain,
    "judged": lambda row: row.tally.decided,
    "rate": lambda row: row.tally.steady_rate,
    "trend": lambda row: row.trend and row.trend.amount,
    "memories": lambda row: row.memories,
    "contradictions": lambda row: row.contradictions,
}


class ShownLift(NamedTuple):
    lift: LiftReport
    lift_window: Window


class OverviewChoice(WindowChoice):
    figure: Literal["rate", "runs", "memories", "retrievals"] = "rate"


@page()
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    bank, choice = actor.bank, read_query(request, OverviewChoice)
    if is_untouched(bank):
        return TemplateResponse(request, "analytics/first_run.html")
    window = choose_window(bank, choice)
    census, lift = Census.take(bank, window), _lift(bank, window)
    shown = figures(bank, window, census.total)
    recurring = recurring_errors(bank, DomainPeriod(**dict(window.period)), slice(ERRORS_IN_A_CARD))
    board = failure_board(bank, DomainPeriod(**dict(window.period)))
    agents = agent_report(bank, Pair(**dict(window.period)))
    proven = list(high_value(bank, window.period)[:ROWS_IN_A_CARD])
    context = {
        **filters(bank, window),
        "backlog": backlog(bank),
        "figures": shown,
        "chosen": next(figure for figure in shown if figure.name == choice.figure),
        "chart": draw(SERIES[choice.figure](bank, window, census), shares=choice.figure == "rate"),
        **lift._asdict(),
        "lift_statement": state_lift(lift.lift),
        "evaluation": next(map(show_evaluation, latest_evaluations(bank)[:1]), None),
        "judge": _judge_in_doubt(bank),
        "errors": recurring,
        "error_statement": state_errors(recurring),
        "board": board,
        "worst": board.problems[:FAILURES_IN_A_CARD],
        "agents_since": agents.since,
        "by_agent": [row for row in agents.items if row.name][:ROWS_IN_A_CARD],
        "high_value": proven,
        "best_supported": [] if proven else list(best_supported(bank, window.period)[:ROWS_IN_A_CARD]),
        "domains": busiest_first(census.by_domain)[:ROWS_IN_A_CARD],
    }
    return TemplateResponse(request, "analytics/overview.html", context)


@page()
def first_run(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Tell an empty bank's overview, which polls this view, to reload once the bank has data."""
    return HttpResponse(status=204) if is_untouched(actor.bank) else HttpResponseClientRefresh()


@page()
def domains(request: HttpRequest, actor: Actor) -> HttpResponse:
    window = choose_window(actor.bank, read_query(request, WindowChoice))
    sort = read_sort(request, DOMAIN_ORDERS, "-judged")
    key, rows = DOMAIN_ORDERS[sort.lstrip("-")], domain_table(actor.bank, window)
    known = sorted((row for row in rows if key(row) is not None), key=key, reverse=sort.startswith("-"))
    lift = _lift(actor.bank, window)
    context = {
        **filters(actor.bank, window),
        **lift._asdict(),
        "lifts": [(row, *lift_label(row)) for row in lift.lift.domains],
        "sort": sort,
        "page": paginate(request, known + [row for row in rows if key(row) is None]),
        "untouched": not rows and is_untouched(actor.bank),
    }
    return TemplateResponse(request, "analytics/domains.html", context)


@page()
def evaluations(request: HttpRequest, actor: Actor) -> HttpResponse:
    shown = paginate(request, latest_evaluations(actor.bank))
    context = {"page": shown, "evaluations": map(show_evaluation, shown)}
    return TemplateResponse(request, "analytics/evaluations.html", context)


@page()
def evaluation(request: HttpRequest, actor: Actor, evaluation_id: UUID) -> HttpResponse:
    shown = show_evaluation(Evaluation.of(actor.bank).find(evaluation_id))
    changes = [("Better with memory", shown.better), ("Worse with memory", shown.worse)]
    return TemplateResponse(request, "analytics/evaluation.html", {"evaluation": shown, "changes": changes})


def _judge_in_doubt(bank: Bank) -> LlmJudge | None:
    """Return the LLM judge if runs depend on it, and it is untested or no better than guessing."""
    judge = llm_judge(bank)
    in_doubt = judge and judge.standing in (Standing.UNTESTED, Standing.GUESSING)
    return judge if in_doubt and Verdict.of(bank).filter(source=Judge.LLM, truth="").exists() else None


def _lift(bank: Bank, window: Window) -> ShownLift:
    covered = bounded(bank, window)
    return ShownLift(lift_report(bank, LiftQuery(**dict(covered.period))), covered)
