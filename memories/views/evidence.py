"""The rows behind a memory's figures: its uses and its sources, with those of its merged duplicates."""

from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memories.access.actors import Actor
from memories.models import Bank, Memory, Outcome, Source
from memories.outcomes.pools import pool
from memories.views.base import page
from memories.views.listing import outranking, paginate


def source_runs(memory: Memory) -> QuerySet[Source]:
    """The source runs of a memory and of those merged into it, newest first."""
    sources = Source.objects.filter(memory__in=pool([memory.id]), withdrawn=False, trajectory__isnull=False)
    return sources.select_related("trajectory").order_by("-created_at")


def title_of(bank: Bank, memory_id: UUID) -> str:
    title = Memory.everything_in(bank).filter(id=memory_id).values_list("title", flat=True).first()
    return title or "a deleted memory"


def count_source_runs(memory: Memory) -> int:
    writers = Source.objects.filter(memory__in=pool([memory.id]), withdrawn=False, trajectory=None)
    return 0 if memory.is_example else memory.source_count - writers.count()


@page()
def uses(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = Memory.everything_in(actor.bank).find(memory_id)
    pooled = Outcome.objects.filter(memory__in=pool([memory.id]))
    later = pooled.filter(outranking("-occurred_at"), trial=OuterRef("trial"))
    rows = pooled.filter(~Exists(later)).select_related("trajectory", "retrieval")
    found = paginate(request, rows.order_by("-occurred_at", "id"), count=memory.usage_count)
    return TemplateResponse(request, "memories/uses.html", {"memory": memory, "page": found})


@page()
def sources(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = Memory.of(actor.bank).find(memory_id)
    pooled = Source.objects.filter(memory__in=pool([memory.id]), withdrawn=False)
    earlier = pooled.filter(outranking("created_at"), trajectory=OuterRef("trajectory"))
    rows = pooled.filter(~Exists(earlier)).select_related("trajectory", "source_task")
    found = paginate(request, rows.order_by("-created_at", "id"), count=memory.source_count)
    return TemplateResponse(request, "memories/sources.html", {"memory": memory, "page": found})
