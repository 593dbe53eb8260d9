"""All that awaits a person, as one sequence: contradictions, then harmful memories, then pending ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce

from memories.models import Bank, Contradiction, Memory, Revision

TOLERATED, REOPENED = "tolerated", "reopened"

Item = Contradiction | Memory


def open_pairs(bank: Bank) -> QuerySet[Contradiction]:
    """Return the open contradictions, those of the most used memories first."""
    uses = F("a__successes") + F("a__failures") + F("b__successes") + F("b__failures")
    return Contradiction.awaiting(bank).select_related("a", "b").order_by(uses.desc(), "-score", "created_at")


def newly_harmful(bank: Bank) -> QuerySet[Memory]:
    """Return the active harmful memories, except those that a reviewer chose to keep anyway."""
    rulings = Revision.objects.filter(memory=OuterRef("pk"), action__in=[TOLERATED, REOPENED])
    latest = Subquery(rulings.order_by("-created_at").values("action")[:1])
    harmful = Memory.of(bank).filter(status=Memory.Status.ACTIVE, harmful=True)
    return harmful.alias(ruling=Coalesce(latest, Value(""), output_field=TextField())).exclude(
        ruling=TOLERATED
    )


def pending(bank: Bank) -> QuerySet[Memory]:
    return Memory.of(bank).filter(status=Memory.Status.PENDING)


@dataclass
class Queue:
    bank: Bank
    domain: str = ""

    def __len__(self) -> int:
        return sum(size for _, size in self._sections)

    def at(self, position: int) -> Item | None:
        for rows, size in self._sections:
            if position < size:
                return next(iter(rows[position : position + 1]), None)
            position -= size
        return None

    def position_of(self, item_id: UUID) -> int | None:
        before = 0
        for rows, size in self._sections:
            if rows.filter(id=item_id).exists():
                ids = enumerate(rows.values_list("id", flat=True), start=before)
                return next((position for position, found in ids if found == item_id), None)
            before += size
        return None

    @cached_property
    def _sections(self) -> list[tuple[QuerySet[Any], int]]:
        pairs = open_pairs(self.bank)
        memories = [
            rows.order_by("created_at", "id") for rows in (newly_harmful(self.bank), pending(self.bank))
        ]
        if self.domain:
            pairs = pairs.filter(Q(a__domain=self.domain) | Q(b__domain=self.domain))
            memories = [rows.filter(domain=self.domain) for rows in memories]
        return [(pairs, pairs.count()), *((rows, rows.count()) for rows in memories)]
