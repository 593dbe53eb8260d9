"""The rows behind a memory's figures: its uses and its sources, with those of its merged duplicates."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memories.access.actors import Actor
from memories.models import Memory, Outcome, Source
from memories.outcomes.figures import pool
from memories.views.base import page
from memories.views.listing import paginate


def source_runs(memory: Memory) -> QuerySet[Source]:
    """The source runs of a memory and of those merged into it, newest first."""
    sources = Source.objects.filter(memory__in=pool([memory.id]), withdrawn=False, trajectory__isnull=False)
    return sources.select_related("trajectory").order_by("-created_at")


@page()
def uses(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = Memory.everything_in(actor.bank).find(memory_id)
    pooled = Outcome.objects.filter(memory__in=pool([memory.id]))
    rows = Outcome.objects.filter(
        id__in=pooled.order_by("trial", "-occurred_at").distinct("trial").values("id")
    )
    found = paginate(request, rows.select_related("trajectory", "retrieval").order_by("-occurred_at", "id"))
    return TemplateResponse(request, "memories/uses.html", {"memory": memory, "page": found})


@page()
def sources(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = Memory.of(actor.bank).find(memory_id)
    pooled = Source.objects.filter(memory__in=pool([memory.id]), withdrawn=False)
    once = pooled.order_by("trajectory", "created_at").distinct("trajectory").values("id")
    rows = pooled.filter(Q(trajectory=None) | Q(id__in=once)).select_related("trajectory", "source_task")
    found = paginate(request, rows.order_by("-created_at", "id"))
    return TemplateResponse(request, "memories/sources.html", {"memory": memory, "page": found})
