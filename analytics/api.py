from typing import Any

from ninja import Query, Router

from analytics.domains import DomainFigures, domain_figures
from analytics.errors import ErrorReport, recurring_errors
from analytics.high_value import ValuedMemory, high_value
from analytics.lift import LiftQuery, LiftReport, lift_report
from analytics.stats import Stats, bank_stats
from memories.api.base import Items, Paging, Request
from memories.schemas.filters import DomainPeriod, Period

router = Router(tags=["Analytics"])


@router.get("/stats", response=Stats)
def get_stats(request: Request, period: Query[Period]) -> Stats:
    """Count the bank's runs and retrievals in the period, and its memories and contradictions as of now."""
    return bank_stats(request.auth.bank, period)


@router.get("/analytics/high-value", response=Items[ValuedMemory])
def list_high_value_memories(
    request: Request, period: Query[Period], paging: Query[Paging]
) -> dict[str, Any]:
    """Active memories with confidence of at least 0.5 and a success in the period, best first."""
    return paging.each(high_value(request.auth.bank, period), ValuedMemory.of)


@router.get("/analytics/domains", response=Items[DomainFigures])
def list_domains(request: Request, period: Query[Period], paging: Query[Paging]) -> dict[str, Any]:
    """Domains with the most runs first. A run with only a heuristic verdict counts as unknown."""
    figures = domain_figures(request.auth.bank, period)
    return {"items": figures[paging.rows], "count": len(figures)}


@router.get("/analytics/lift", response=LiftReport)
def get_lift(request: Request, query: Query[LiftQuery]) -> LiftReport:
    """Success rate with memory minus that of the holdout, over per-task means, with a 95% interval."""
    return lift_report(request.auth.bank, query)


@router.get("/analytics/errors", response=ErrorReport)
def list_recurring_errors(request: Request, query: Query[DomainPeriod], paging: Query[Paging]) -> ErrorReport:
    """Tool errors that at least two of the latest 2,000 runs met, the commonest first."""
    return recurring_errors(request.auth.bank, query, paging.rows)
