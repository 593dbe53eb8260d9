from django.db.models import Exists, OuterRef, Q, QuerySet
from pydantic import Field

from memories.models import Bank, Memory, Outcome
from memories.schemas.filters import Period
from memories.schemas.outputs import MemoryOut

LEAST_CONFIDENCE = 0.5


class ValuedMemory(MemoryOut):
    value: float = Field(description="0.7 × confidence + 0.3 × min(uses / 10, 1).")


def high_value(bank: Bank, period: Period) -> QuerySet[Memory]:
    """Active memories with confidence of at least 0.5 and a success, best first.

    The success must fall in the period. An agent filter must match the success or the memory.
    """
    memories = Memory.of(bank).filter(
        status=Memory.Status.ACTIVE, confidence__gte=LEAST_CONFIDENCE, successes__gt=0
    )
    if period.since or period.until or period.agent:
        dates = Period(since=period.since, until=period.until)
        wins = Outcome.of(bank).filter(dates.matches("occurred_at"), success=True)
        if agent := period.agent:
            wins = wins.filter(
                Q(trajectory__agent=agent) | Q(retrieval__agent=agent) | Q(memory__agent=agent)
            )
        own, pooled = wins.filter(memory=OuterRef("pk")), wins.filter(memory__merged_into=OuterRef("pk"))
        memories = memories.filter(Exists(own) | Exists(pooled))
    return memories.order_by("-value", "-source_count", "id")
