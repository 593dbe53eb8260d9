"""Proposing a standing rule where a lesson concerns a large share of a domain's tasks."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from memories import llm
from memories.access.actors import Actor
from memories.db import jobs
from memories.embedding.store import Vectors
from memories.lessons.adding import draft, store_drafts, unseen_drafts
from memories.lessons.gate import hazard_in_wording
from memories.lessons.links import PROPOSED
from memories.lessons.sources import support
from memories.llm.comparing import condense
from memories.models import Bank, Consolidation, Link, Memory, Source, Trajectory
from memories.rules.text import digest
from memories.schemas.inputs import Lesson

LEAST_SHARE, FEWEST_TASKS = 0.3, 5
LATEST_RUNS, LOOK_BACK = 500, timedelta(days=30)
# A prompt that every task pays for must stay short.
MOST_AT_ONCE = 5
MOST_SOURCES = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Common:
    lesson: Memory
    share: float
    runs: list[UUID]


def propose_rules(actor: Actor, job: Consolidation) -> None:
    runs = Trajectory.of(job.bank).filter(created_at__gt=timezone.now() - LOOK_BACK)
    for domain in runs.values_list("domain", flat=True).distinct():
        common = _common_lessons(job.bank, domain)
        if wording := _condensed(job.bank, common):
            _propose(actor, job, wording, common, Memory.Origin.LLM)
            continue
        for found in common:
            copied = Lesson.model_construct(
                **{name: getattr(found.lesson, name) for name in Lesson.model_fields}
            )
            _propose(actor, job, copied, [found], found.lesson.origin)


def _common_lessons(bank: Bank, domain: str) -> list[Common]:
    """Return the lessons that many of the domain's latest tasks taught, and that no rule was made from."""
    latest = Trajectory.of(bank).filter(domain=domain).exclude(source_task=None).order_by("-started_at")
    rows = latest.values_list("id", "task_id", "source_task")[:LATEST_RUNS]
    task_of = {run_id: task_id or text_id for run_id, task_id, text_id in rows}
    sources = Source.objects.filter(trajectory__in=task_of, withdrawn=False).order_by("-created_at")
    runs_of = defaultdict(list)
    for memory_id, run_id in sources.values_list("memory", "trajectory"):
        runs_of[memory_id].append(run_id)
    tasks = len(set(task_of.values()))
    spread = {memory_id: len({task_of[run_id] for run_id in runs}) for memory_id, runs in runs_of.items()}
    wide = [
        memory_id for memory_id, count in spread.items() if count >= max(FEWEST_TASKS, LEAST_SHARE * tasks)
    ]
    lessons = Memory.of(bank).filter(id__in=wide, status=Memory.Status.ACTIVE, always=False, harmful=False)
    fresh = lessons.exclude(links_in__source__digest__startswith=PROPOSED)
    found = [Common(lesson, spread[lesson.id] / tasks, runs_of[lesson.id][:MOST_SOURCES]) for lesson in fresh]
    return sorted(found, key=lambda common: (-common.share, common.lesson.title))[:MOST_AT_ONCE]


def _condensed(bank: Bank, common: Sequence[Common]) -> Lesson | None:
    if len(common) < 2 or not llm.enabled(bank):
        return None
    try:
        return condense(bank, [found.lesson for found in common])
    except llm.BadReply:
        log.warning("The LLM gave no usable standing rule for bank %s.", bank.id)
        return None


def _propose(
    actor: Actor, job: Consolidation, wording: Lesson, common: Sequence[Common], origin: str
) -> None:
    ids = sorted(found.lesson.id for found in common)
    rule = draft(actor, wording, origin=origin, domain=common[0].lesson.domain)
    rule.always, rule.examined, rule.digest = True, True, PROPOSED + digest(*map(str, ids))
    rule.hold_reason = (
        f"Proposed as a standing rule: it concerns {common[0].share:.0%} of this domain's recent tasks. "
        f"If approved, it is served for every one. {hazard_in_wording(rule)}"
    ).strip()
    vectors = Vectors().load(unseen_drafts(job.bank, [rule]))
    with jobs.under_lease(job):
        # A lesson may have been deleted or reworded since it was read.
        now = set(Memory.objects.filter(id__in=ids).values_list("id", "content"))
        if now != {(found.lesson.id, found.lesson.content) for found in common}:
            return
        store_drafts(actor, [rule], vectors)
        Link.objects.bulk_create(
            Link(**actor.stamp, source=rule, target_id=target, kind=Link.Kind.ENTAILS) for target in ids
        )
        for run in Trajectory.objects.filter(id__in=[run_id for found in common for run_id in found.runs]):
            support(run, {rule.id: []}, shared=True)
