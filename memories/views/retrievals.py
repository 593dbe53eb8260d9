"""Receipts: what agents asked, and what they were given."""

from typing import Literal
from uuid import UUID

from django.db.models import Exists, F, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from pydantic import Field

from memories.access.actors import Actor
from memories.models import Bank, Memory, Retrieval
from memories.models.evidence import ANSWERED, DECIDED_IN_LIFT
from memories.outcomes.pools import pool
from memories.runs.counts import count_receipts
from memories.schemas.fields import Domain
from memories.schemas.filters import Period, unindexed
from memories.views.base import page
from memories.views.evidence import title_of
from memories.views.listing import narrowing, outranking, paginate, read_query

COMMON = 2000


class ReceiptFilter(Period):
    memory: UUID | None = None
    answered: bool | None = None
    arm: Literal["", "memory", "holdout"] = ""
    experiment: int = Field(0, ge=0, lt=2**31)
    task_domain: Domain = ""
    exact: bool = False

    def receipts(self, bank: Bank) -> QuerySet[Retrieval]:
        receipts = receipts_showing(bank, self.memory).filter(self.on_receipts())
        if self.answered is not None:
            receipts = receipts.filter(ANSWERED if self.answered else ~ANSWERED)
        if self.arm:
            # Match the lift report: count each task with an outcome once, under its first domain.
            decided = receipts.filter(DECIDED_IN_LIFT, arm=self.arm, experiment=self.experiment)
            others = decided.filter(outranking("domain", "-created_at"), task_hash=OuterRef("task_hash"))
            receipts = decided.filter(~Exists(others))
        return receipts.filter(domain=self.task_domain) if self.exact else receipts


def receipts_showing(bank: Bank, memory_id: UUID | None) -> QuerySet[Retrieval]:
    """The receipts that showed a memory or its merged duplicates (all, for None), newest first."""
    if not memory_id:
        return Retrieval.of(bank).order_by("-created_at", "id")
    showing = Retrieval.of(bank).filter(memory_ids__overlap=list(pool([memory_id])))
    # A much used memory soon turns up among the latest receipts. Any other is quicker found by its own index.
    is_common = Memory.objects.filter(id=memory_id, successes__gt=COMMON - F("failures")).exists()
    return showing.order_by((F("created_at") if is_common else unindexed(F("created_at"))).desc(), "id")


@page()
def retrieval_list(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = read_query(request, ReceiptFilter)
    is_tallied = filters.model_fields_set <= {"since", "until", "agent", "answered"}
    counts = count_receipts(actor.bank, filters) if is_tallied else []
    count = sum(row["n"] for row in counts if filters.answered in (None, row["answered"]))
    found = paginate(request, filters.receipts(actor.bank), count=count if is_tallied else None)
    firsts = (
        Memory.everything_in(actor.bank)
        .only("title")
        .in_bulk({pk for row in found for pk in row.memory_ids[:1]})
    )
    rows = [(row, firsts.get(row.memory_ids[0]) if row.memory_ids else None) for row in found]
    names = {"memory": title_of(actor.bank, filters.memory)} if filters.memory else {}
    context = {**narrowing(request, filters, names=names), "page": found, "rows": rows}
    return TemplateResponse(request, "runs/retrievals.html", context)
