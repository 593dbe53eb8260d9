"""The success rate that an outcome is measured against: that of the runs which came before it.

It is anchored in time, so that later runs, however well they go, say nothing about earlier outcomes.
"""

from datetime import datetime

from django.db.models import Q

from memories.db.sql import fetch
from memories.models import Bank, Memory, Outcome, Retrieval
from memories.outcomes.figures import refigure
from memories.rules.confidence import shrunk_rate

WINDOW = 1000

# Of the WINDOW decided runs that came last before a moment, looking no further back than 10,000 for them.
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
    """`after_error` keeps only the runs that met a tool error."""
    params = {"bank": bank.id, "domain": domain, "before": before, "errors": int(after_error)}
    return shrunk_rate(*fetch(TALLY, params)[0])


def receipt_baseline(receipt: Retrieval) -> float:
    """Anchored at the arrival of its run, or at the retrieval itself while it has none."""
    anchor = receipt.trajectory or receipt
    after_error = receipt.trigger == Retrieval.Trigger.ERROR
    return baseline(receipt.bank, anchor.domain, before=anchor.created_at, after_error=after_error)


def direct_baseline(memory: Memory, occurred_at: datetime) -> float:
    """For an outcome that was reported on a memory, with no receipt."""
    return baseline(memory.bank, memory.domain, before=occurred_at, after_error=bool(memory.error))


def measure_again(bank: Bank, domains: set[str], *, since: datetime) -> None:
    """Runs or verdicts that came from `since` on have been withdrawn. Call it while `writing`."""
    of_a_run = Q(trajectory__domain__in=domains, trajectory__created_at__gte=since)
    bare = Q(trajectory=None, domain__in=domains, created_at__gte=since)
    receipts = Retrieval.of(bank).filter(of_a_run | bare).exclude(baseline=None)
    for receipt in receipts.select_related("bank", "trajectory").iterator(500):
        if (rate := receipt_baseline(receipt)) != receipt.baseline:
            Retrieval.objects.filter(id=receipt.id).update(baseline=rate)
            receipt.outcomes.update(baseline=rate)
    direct = Outcome.of(bank).filter(retrieval=None, memory__domain__in=domains, occurred_at__gte=since)
    for outcome in direct.select_related("bank", "memory").iterator(500):
        Outcome.objects.filter(id=outcome.id).update(
            baseline=direct_baseline(outcome.memory, outcome.occurred_at)
        )
    measured = direct | Outcome.of(bank).filter(retrieval__in=receipts)
    refigure(set(measured.values_list("memory", flat=True)))
