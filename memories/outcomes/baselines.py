"""The success rate that an outcome is measured against: that of earlier runs. Later runs never count."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from memories.db.sql import fetch
from memories.models import Bank, Memory, Outcome, Retrieval
from memories.outcomes.figures import refiguring
from memories.rules.confidence import shrunk_rate

WINDOW = 1000

# Counts the successes among the last WINDOW decided runs before a time. It searches at most 10,000 runs.
TALLY = f"""
    SELECT count(*) FILTER (WHERE outcome = 'success'), count(*) FROM (
        SELECT outcome FROM (
            SELECT outcome, tool_errors FROM memories_trajectory
            WHERE bank_id = %(bank)s AND domain = %(domain)s AND created_at < %(before)s
                AND outcome IN ('success', 'failure') AND verdict_source IN ('llm', 'reported', 'human')
            ORDER BY created_at DESC LIMIT 10000
        ) latest
        WHERE tool_errors >= %(errors)s LIMIT {WINDOW}
    ) decided
"""


def baseline(bank: Bank, domain: str, *, before: datetime, after_error: bool = False) -> float:
    """Return the domain's success rate before a time. `after_error` counts only runs with a tool error."""
    params = {"bank": bank.id, "domain": domain, "before": before, "errors": int(after_error)}
    return shrunk_rate(*fetch(TALLY, params)[0])


def receipt_baseline(receipt: Retrieval) -> float:
    """Return a receipt's baseline: as of its run's arrival, or its own time if it has no run yet."""
    anchor = receipt.trajectory or receipt
    after_error = receipt.trigger == Retrieval.Trigger.ERROR
    return baseline(receipt.bank, anchor.domain, before=anchor.created_at, after_error=after_error)


def direct_baseline(memory: Memory, occurred_at: datetime) -> float:
    """Return the baseline for an outcome reported on a memory, with no receipt."""
    return baseline(memory.bank, memory.domain, before=occurred_at, after_error=bool(memory.error))


def measured_receipts(bank: Bank, domains: Collection[str], *, since: datetime) -> QuerySet[Retrieval]:
    """The receipts whose baselines change if these domains' runs from `since` on do."""
    of_a_run = Q(trajectory__domain__in=domains, trajectory__created_at__gte=since)
    bare = Q(trajectory=None, domain__in=domains, created_at__gte=since)
    return Retrieval.of(bank).filter(of_a_run | bare).exclude(baseline=None)


def measure_receipts(ids: Collection[UUID]) -> None:
    for receipt in Retrieval.objects.filter(id__in=ids).select_related("bank", "trajectory"):
        if (rate := receipt_baseline(receipt)) != receipt.baseline:
            Retrieval.objects.filter(id=receipt.id).update(baseline=rate)
            with refiguring(receipt.bank_id, receipt.outcomes.values_list("trial", flat=True)):
                receipt.outcomes.update(baseline=rate)


def measure_outcomes(ids: Collection[UUID]) -> None:
    """The same for outcomes that have no receipt."""
    for outcome in Outcome.objects.filter(id__in=ids).select_related("memory__bank"):
        if (rate := direct_baseline(outcome.memory, outcome.occurred_at)) != outcome.baseline:
            with refiguring(outcome.bank_id, [outcome.trial]):
                Outcome.objects.filter(id=outcome.id).update(baseline=rate)
