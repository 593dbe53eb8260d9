from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull
from pydantic import Field

from analytics.stats import memories_from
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
    if period.since or period.until or period.who:
        wins = Outcome.of(bank).filter(period.during("occurred_at"), period.on_their_runs(), success=True)
        if agent := period.agent:
            wins = wins.filter(
                Q(trajectory__agent=agent) | Q(retrieval__agent=agent) | Q(memory__agent=agent)
            )
        # Unlike EXISTS, these are not answered by reading all of the period's wins first.
        own, pooled = (
            Subquery(wins.filter(**{path: OuterRef("pk")}).values("id")[:1])
            for path in ("memory", "memory__merged_into")
        )
        memories = memories.filter(IsNull(Coalesce(own, pooled), False))
    return memories.order_by("-value", "-source_count", "id")


def best_supported(bank: Bank, period: Period) -> QuerySet[Memory]:
    """What stands in until a memory has a success: the active ones that the most runs taught."""
    return memories_from(bank, period).filter(status=Memory.Status.ACTIVE).order_by("-source_count", "id")
