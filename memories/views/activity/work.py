from typing import Literal
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from pydantic import BaseModel

from memories.access.actors import Actor, Permission
from memories.ingest.spans import silent_traces
from memories.lessons.schedule import request_consolidation
from memories.models import DECIDED, Consolidation, Matts, Trajectory
from memories.pipeline.queues import KINDS, backlog, retry_failed, survey
from memories.schemas.inputs import parse
from memories.templatetags.ui import counted
from memories.views.base import POSTING, page
from memories.views.listing import paginate


class Retry(BaseModel):
    kind: Literal["runs", "consolidations", "matts", "traces", "patterns", "procedures"] | None = None
    job: UUID | None = None


@page()
def work(request: HttpRequest, actor: Actor) -> HttpResponse:
    queues = [survey(actor.bank, kind) for kind in KINDS.values()]
    context = {
        "queues": queues,
        "waiting": sum(queue.waiting for queue in queues),
        "failed": sum(queue.failed for queue in queues),
        "stalled": backlog(actor.bank).stalled,
        "silent": silent_traces(actor.bank).aggregate(count=Count("*"), latest=Max("created_at")),
    }
    return TemplateResponse(request, "activity/work.html", context)


@page(Permission.CURATE, POSTING)
def retry(request: HttpRequest, actor: Actor) -> HttpResponse:
    asked = parse(Retry, request.POST.dict())
    kinds = [KINDS[asked.kind]] if asked.kind else KINDS.values()
    if count := sum(retry_failed(actor, kind, asked.job) for kind in kinds):
        messages.success(request, f"Queued {counted(count, 'job')} again.")
    else:
        messages.info(request, "Nothing was left to retry.")
    return redirect("activity")


@page()
def consolidations(request: HttpRequest, actor: Actor) -> HttpResponse:
    shown = paginate(request, Consolidation.of(actor.bank).order_by("-created_at"))
    return TemplateResponse(request, "activity/consolidations.html", {"page": shown})


@page(Permission.CURATE, POSTING)
def consolidate(request: HttpRequest, actor: Actor) -> HttpResponse:
    request_consolidation(actor)
    messages.success(request, "A consolidation is queued.")
    return redirect("consolidations")


@page()
def matts(request: HttpRequest, actor: Actor) -> HttpResponse:
    shown = paginate(request, Matts.of(actor.bank).order_by("-created_at"))
    rollouts = Trajectory.objects.filter(matts__in=[group.id for group in shown]).values("matts")
    counts = rollouts.annotate(
        runs=Count("*"),
        judged=Count("id", filter=DECIDED),
        won=Count("id", filter=DECIDED & Q(outcome="success")),
    )
    tallies = {tally["matts"]: tally for tally in counts}
    context = {"page": shown, "groups": [(group, tallies.get(group.id)) for group in shown]}
    return TemplateResponse(request, "activity/matts.html", context)
