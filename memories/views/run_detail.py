import re
from collections import defaultdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from memories.access.actors import Actor, Permission
from memories.failures.twins import with_twins
from memories.models import Judge, Memory, Pattern, Trajectory
from memories.models.failures import SHOWN
from memories.review.labelling import correct_run, version
from memories.runs.management import delete_run, retry_run
from memories.schemas.inputs import Report, parse
from memories.schemas.outputs import show_run_in_full
from memories.templatetags.ui import link
from memories.views.base import POSTING, page
from memories.views.listing import read_query
from memories.views.run_list import RunListFilter
from memories.views.transcripts import Entry, entries, fold

STEPS_ON_A_PAGE, SHORT_RUN, ENDING = 200, 6, 2
HEADLINE = (140, 1)


@page()
def run_detail(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    run = Trajectory.of(actor.bank).select_related("recording").find(run_id)
    received = {pk for shown in run.retrievals.values_list("memory_ids", flat=True) for pk in shown}
    memories = Memory.everything_in(actor.bank).order_by("title")
    filters = read_query(request, RunListFilter)
    context = {
        "seen": version(run),
        "decider": run.verdict_source == Judge.HUMAN
        and run.verdicts.filter(source=Judge.HUMAN).latest("created_at"),
        "received": memories.filter(id__in=received),
        "taught": [*memories.filter(sources__trajectory=run, sources__withdrawn=False), *run.examples.all()],
        "has_twin": bool(with_twins([run])),
        "sightings": run.sightings.filter(pattern__in=Pattern.objects.filter(SHOWN)).select_related(
            "pattern"
        ),
        "chosen_step": filters.steps_in(actor.bank, [run]).get(run.id),
        **transcript_context(request, run),
        **neighbours(filters.runs(actor.bank), run),
    }
    return TemplateResponse(request, "runs/detail.html", context)


@page()
def raw(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    shown = show_run_in_full(Trajectory.of(actor.bank).find(run_id))
    return JsonResponse(shown.model_dump(mode="json"), json_dumps_params={"indent": 2})


@page(Permission.CURATE, POSTING)
def correct(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    report = parse(
        Report, {name: request.POST.get(name, "").replace("\r\n", "\n") for name in Report.model_fields}
    )
    correct_run(actor, run_id, report, seen=request.POST.get("seen_verdict"))
    messages.success(request, f"Marked as a {report.outcome}. Its lessons and credits follow the verdict.")
    return _back_to(request, run_id)


@page(Permission.CURATE, POSTING)
def retry(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    retry_run(actor, run_id)
    messages.success(request, "The run will be judged and distilled again.")
    return _back_to(request, run_id)


@page(Permission.ADMINISTER, POSTING)
def delete(request: HttpRequest, actor: Actor, run_id: UUID) -> HttpResponse:
    delete_run(actor, run_id)
    messages.success(request, "The run is deleted, with every lesson that only it supported.")
    filters = {name: value for name, value in request.GET.dict().items() if value != str(run_id)}
    taught = read_query(request, RunListFilter).taught
    if taught and not Memory.objects.filter(id=taught).exists():  # it went with the run
        del filters["taught"]
    return redirect(link("runs", filters, page=None, step=None))


def _back_to(request: HttpRequest, run_id: UUID) -> HttpResponse:
    return redirect(f"{reverse('run', args=[run_id])}?{request.GET.urlencode()}".removesuffix("?"))


def transcript_context(request: HttpRequest, run: Trajectory) -> dict[str, Any]:
    """The template context for one page of a run's steps, chosen by `?page=` or `?step=`."""
    steps, wanted = entries(run.recording.transcript), request.GET.get("step")
    places = (n for n, entry in enumerate(steps) if wanted in (str(entry.index), str(entry.output_index)))
    place = next(places, None)
    number = request.GET.get("page") if place is None else place // STEPS_ON_A_PAGE + 1
    return {
        "run": run,
        "task": fold(run.task.strip(), HEADLINE),
        "ending": steps[-ENDING:] if len(steps) > SHORT_RUN else [],
        "page": Paginator(steps, STEPS_ON_A_PAGE).get_page(number),
        "first_error": next((entry for entry in steps if entry.failed), None),
        "marks": _marks(run, steps),
    }


def _marks(run: Trajectory, steps: list[Entry]) -> dict[int, list[tuple[str, Memory]]]:
    """By step, the lessons that it taught, each with a label."""
    marks = defaultdict(list)
    for source in run.sources.filter(withdrawn=False).select_related("memory"):
        for entry in steps:
            if label := _role(entry, source.memory, source.steps):
                marks[entry.index].append((label, source.memory))
    return dict(marks)


def _role(entry: Entry, lesson: Memory, cited: list[int]) -> str:
    """An error's lesson cites the calls that failed and the retry. Its fix may be a call between them."""
    is_cited = entry.index in cited or entry.output_index in cited
    if not lesson.error or entry.failed or entry.kind != "call":
        return "Taught a lesson" * is_cited
    is_between = min(cited, default=0) < entry.index < max(cited, default=0)
    is_named = re.search(rf"\b{re.escape(entry.label)}\b", lesson.content.partition("\n")[2])
    return "The fix" * (is_cited or bool(is_between and is_named))


def neighbours(runs: QuerySet[Trajectory], run: Trajectory) -> dict[str, UUID | None]:
    """The ids of the next newer and next older run in `runs`."""
    ids, moment = runs.order_by("-started_at", "id").values_list("id", flat=True), run.started_at
    return {
        "newer": ids.filter(started_at__gte=moment).exclude(Q(started_at=moment, id__gte=run.id)).last(),
        "older": ids.filter(started_at__lte=moment).exclude(Q(started_at=moment, id__lte=run.id)).first(),
    }
