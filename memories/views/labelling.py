"""Labelling unjudged runs one by one. The query string holds the filters and the last label."""

from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from memories.access.actors import Actor, Permission
from memories.errors import Conflict
from memories.models import Trajectory, Verdict
from memories.review.labelling import label_run, standing_label, unlabel_run
from memories.schemas.inputs import Report, parse
from memories.views.base import POSTING, READING, page
from memories.views.listing import read_query
from memories.views.run_detail import neighbours, transcript_context
from memories.views.run_list import RunListFilter


class Place(RunListFilter):
    labelled: UUID | None = None  # The last verdict's id, so that Undo removes only that one.


@page(Permission.CURATE)
def start(request: HttpRequest, actor: Actor) -> HttpResponse:
    if first := _unjudged(request, actor).values_list("id", flat=True).first():
        return _go_to(request, first, labelled=read_query(request, Place).labelled)
    return TemplateResponse(request, "runs/all_labelled.html", {"last": _last_label(request, actor)})


@page(Permission.CURATE, READING + POSTING)
def label(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    if request.method in POSTING:
        return _label_and_advance(request, actor, run_id)
    run = Trajectory.of(actor.bank).select_related("recording").find(run_id)
    unjudged = _unjudged(request, actor)
    context = {
        **transcript_context(request, run),
        **neighbours(unjudged, run),
        "left": unjudged.count(),
        "last": _last_label(request, actor),
    }
    return TemplateResponse(request, "runs/label.html", context)


@page(Permission.CURATE, POSTING)
def undo(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    labelled = read_query(request, Place).labelled
    try:
        # Pages of release 0.1.0 send the run's id as `labelled`.
        unlabel_run(actor, run_id, None if labelled == run_id else labelled)
        messages.info(request, "The label is undone.")
    except Conflict as refusal:
        messages.warning(request, str(refusal))
    return _go_to(request, run_id, labelled=None)


def _label_and_advance(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    """Label the run and go to the next older one. After the oldest, start over with the skipped ones."""
    labelled: UUID | None
    try:
        labelled = label_run(actor, run_id, parse(Report, {"outcome": request.POST.get("outcome")})).id
    except Conflict as stale:
        messages.warning(request, f"{stale} Your label was not applied.")
        labelled = None
    following = neighbours(_unjudged(request, actor), Trajectory.of(actor.bank).find(run_id))["older"]
    return _go_to(request, following, labelled=labelled)


def _unjudged(request: HttpRequest, actor: Actor) -> QuerySet[Trajectory]:
    """The runs that are undecided or, to test the LLM judge, those that only it has judged."""
    place = read_query(request, Place)
    return (
        place.model_copy(update={"decided": None if place.by_llm else False})
        .runs(actor.bank)
        .filter(expired=False)
    )


def _last_label(request: HttpRequest, actor: Actor) -> Verdict | None:
    labelled = read_query(request, Place).labelled
    return standing_label(actor, labelled) if labelled else None


def _go_to(request: HttpRequest, run_id: UUID | None, *, labelled: UUID | None) -> HttpResponse:
    query = request.GET.copy()
    for name in ("page", "step", "labelled"):
        query.pop(name, None)
    if labelled:
        query["labelled"] = str(labelled)
    path = reverse("run-label", args=[run_id]) if run_id else reverse("runs-label")
    return redirect(f"{path}?{query.urlencode()}".removesuffix("?"))
