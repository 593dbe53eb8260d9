"""Lessons that an LLM draws from the insights of several runs at once."""

import json
import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from django.db.models import Count
from django.utils import timezone

from memories import llm
from memories.access.actors import Actor
from memories.db import jobs
from memories.embedding.store import Vectors
from memories.lessons.adding import draft, store_drafts, unseen_drafts
from memories.lessons.gate import doubt_of_feedback, doubt_of_run
from memories.lessons.sources import support
from memories.llm.lessons import Drawn
from memories.llm.trimming import cut
from memories.models import DECIDED, Consolidation, LlmCall, Memory, Recording, Status, Trajectory
from memories.rules.lessons import is_exception
from memories.rules.text import shorten
from memories.rules.traces import Insight

PURPOSE = "synthesize"
FEWEST_RUNS, MOST_RUNS, MOST_DOMAINS, MOST_LESSONS = 3, 12, 5, 2
LOOK_BACK = timedelta(days=7)

log = logging.getLogger(__name__)


class Synthesized(Drawn):
    runs: list[int] = []


class Synthesis(llm.Reply):
    lessons: list[Synthesized]


def synthesize(actor: Actor, job: Consolidation) -> int:
    """Ask the LLM once for each of the busiest domains with new runs. Return the number of new lessons."""
    recent = Trajectory.of(job.bank).filter(
        DECIDED, status=Status.DONE, created_at__gt=timezone.now() - LOOK_BACK
    )
    asked = LlmCall.of(job.bank).filter(purpose=PURPOSE, outage="").order_by("-created_at")
    made = calls = 0
    for domain, _ in recent.values_list("domain").annotate(runs=Count("id")).order_by("-runs"):
        fresh = recent.filter(domain=domain).exclude(recording__insights=[])
        if last := asked.filter(trajectory__domain=domain).first():
            fresh = fresh.filter(finished_at__gt=last.created_at)
        runs = list(fresh.select_related("recording").order_by("-created_at")[:MOST_RUNS])
        if len(runs) >= FEWEST_RUNS:
            made += _store(actor, job, _ask(runs), runs)
            if (calls := calls + 1) == MOST_DOMAINS:
                break
    return made


def _ask(runs: Sequence[Trajectory]) -> list[Synthesized]:
    known = Memory.objects.filter(sources__trajectory__in=runs).values_list("title", flat=True).distinct()
    bank, notes = runs[0].bank, partial(_notes, runs)
    try:
        reply = llm.ask(
            bank, PURPOSE, Synthesis, run=runs[0], runs=notes, most=MOST_LESSONS, known="\n".join(known)
        )
    except llm.BadReply:
        log.warning("The LLM gave no usable synthesis for bank %s.", bank.id)
        return []
    offered = set(range(1, len(runs) + 1))
    grounded = [
        lesson for lesson in reply.lessons if len(set(lesson.runs)) >= 2 and set(lesson.runs) <= offered
    ]
    return grounded[:MOST_LESSONS]


def _notes(runs: Sequence[Trajectory], tokens: int) -> str:
    def note(run: Trajectory) -> str:
        insights = [{insight["kind"]: insight["details"]} for insight in run.recording.insights]
        feedback = "" if is_exception(run.feedback) else shorten(run.feedback, 300)
        said = f"{run.outcome}. Task: {shorten(run.task, 300)} {feedback}"
        return cut(f"{said} Insights: {json.dumps(insights, ensure_ascii=False)}", tokens // len(runs) - 5)

    return "\n".join(f"{number}. {note(run)}" for number, run in enumerate(runs, 1))


def _store(
    actor: Actor, job: Consolidation, lessons: Sequence[Synthesized], runs: Sequence[Trajectory]
) -> int:
    wordings = [found.lesson(found.stated_kind) for found in lessons]
    drafts = [draft(actor, lesson, origin=Memory.Origin.LLM, domain=runs[0].domain) for lesson in wordings]
    for memory, lesson in zip(drafts, lessons, strict=True):
        doubts = (doubt_of_run(memory, runs[number - 1].recording.transcript) for number in lesson.runs)
        memory.hold_reason = next(filter(None, doubts), "") or doubt_of_feedback(job.bank, runs)
    vectors = Vectors().load(unseen_drafts(job.bank, drafts))
    with jobs.under_lease(job):
        # A run may have been deleted, replaced or corrected during the call.
        now = Trajectory.objects.filter(id__in=[run.id for run in runs])
        if set(now.values_list("id", "digest", "outcome")) != {(r.id, r.digest, r.outcome) for r in runs}:
            return 0
        stored = store_drafts(actor, drafts, vectors)
        for (memory, _), lesson in zip(stored, lessons, strict=True):
            cited = [runs[number - 1] for number in set(lesson.runs)]
            details = {"memory_id": str(memory.id), "runs": len(cited)}
            insight = Insight(
                kind="synthesized", confidence=min(0.3 + 0.1 * len(cited), 0.9), steps=[], details=details
            )
            for run in cited:
                support(run, {memory.id: []}, shared=True)
                run.recording.insights.append(insight.model_dump())
                Recording.objects.filter(pk=run.pk).update(insights=run.recording.insights)
    return sum(created for _, created in stored)
