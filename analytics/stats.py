from django.db.models import Avg, Count, Q, QuerySet
from django.db.models.functions import Round
from pydantic import Field

from memories.models import UNFINISHED, Bank, Contradiction, Memory, Status
from memories.runs.counts import count_receipts, count_runs, total
from memories.schemas.filters import Period
from memories.schemas.outputs import Output

HIGH_CONFIDENCE = 0.7


class Stats(Output):
    memories: int = Field(description="Active memories.")
    high_confidence: int = Field(description=f"Active memories with confidence above {HIGH_CONFIDENCE}.")
    avg_confidence: float | None = Field(description="Of active memories; null without any.")
    retrievals: int
    trajectories: int
    pending_trajectories: int = Field(description="Queued or processing.")
    failed_trajectories: int
    open_contradictions: int
    pending_memories: int


def bank_stats(bank: Bank, period: Period | None = None) -> Stats:
    """Count the bank's runs and retrievals in the period, and its memories and contradictions as of now."""
    period = period or Period()
    active = Q(status=Memory.Status.ACTIVE)
    memories = memories_from(bank, period).aggregate(
        memories=Count("id", filter=active),
        high_confidence=Count("id", filter=active & Q(confidence__gt=HIGH_CONFIDENCE)),
        avg_confidence=Round(Avg("confidence", filter=active), 6),
        pending_memories=Count("id", filter=Q(status=Memory.Status.PENDING)),
    )
    runs = (
        period.runs(bank)
        .exclude(status=Status.DONE)
        .aggregate(
            pending_trajectories=Count("id", filter=UNFINISHED),
            failed_trajectories=Count("id", filter=Q(status=Status.FAILED)),
        )
    )
    return Stats(
        **memories,
        **runs,
        trajectories=total(count_runs(bank, period)),
        retrievals=total(count_receipts(bank, period)),
        open_contradictions=Contradiction.awaiting(bank).count(),
    )


def memories_from(bank: Bank, period: Period) -> QuerySet[Memory]:
    return Memory.of(bank).filter(period.on_memories())
