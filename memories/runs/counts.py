"""How many runs and receipts a period has, at a cost that follows its days and not its rows."""

from typing import Any

from django.db.models import Count, Func, Q, QuerySet

from memories.db.tallies import count_by
from memories.models import Bank, ReceiptTally, Retrieval, RunTally, Trajectory
from memories.models.evidence import ANSWERED
from memories.schemas.filters import Period


def count_runs(bank: Bank, period: Period, *fields: str, **computed: Func) -> list[dict[str, Any]]:
    """Count by fields and verdict. Only the filters of `on_tallies` apply, and times are known to the day."""
    chosen, during = Q(bank=bank) & period.on_tallies(), ("started_at", period.since, period.until)
    runs, tallies = Trajectory.objects.filter(chosen), RunTally.objects.filter(chosen)
    return count_by(runs, tallies, during, *fields, "outcome", "verdict_source", **computed)


def count_receipts(bank: Bank, period: Period, **computed: Func) -> list[dict[str, Any]]:
    """Count by `answered`. Only runs have a model and a version, so those filters read every receipt."""
    receipts: QuerySet[Any] = Retrieval.of(bank).filter(period.on_receipts()).annotate(answered=ANSWERED)
    if period.on_their_runs():
        return list(receipts.values("answered", **computed).annotate(n=Count("*")))
    tallies = ReceiptTally.objects.filter(bank=bank, **period.who)
    return count_by(receipts, tallies, ("created_at", period.since, period.until), "answered", **computed)


def total(counts: list[dict[str, Any]]) -> int:
    return sum(row["n"] for row in counts)
