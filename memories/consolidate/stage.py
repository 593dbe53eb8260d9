"""Consolidating a bank. Each memory gets its own transaction, so a killed job resumes where it was."""

import time
from collections.abc import Mapping
from uuid import UUID

from django.db.models import F

from memories import llm
from memories.access.actors import Actor
from memories.consolidate.classing import class_neighbours
from memories.consolidate.proposals import propose_rules
from memories.consolidate.reweighing import reweigh
from memories.consolidate.synthesis import synthesize
from memories.db import jobs
from memories.embedding.backfill import embed_missing
from memories.lessons import pairs, pruning
from memories.lessons.schedule import unexamined
from memories.models import Balance, Consolidation, Memory
from memories.outcomes.figures import age

DECAYED_AT_ONCE = 20


def consolidate(run: Consolidation) -> None:
    started = time.monotonic()
    actor = Actor.system(run.bank, pruning.STAGE)
    reweigh(run)
    if run.trigger == Consolidation.Trigger.DAILY:
        embed_missing(run.bank)
        _decay(run)
    if llm.enabled(run.bank):
        _count(run, {"memories_synthesized": synthesize(actor, run)})
    pairs.resume_deferred(run.bank)
    while memory := unexamined(run.bank).first():
        _examine(actor, run, memory)
    if run.trigger in (Consolidation.Trigger.DAILY, Consolidation.Trigger.DEMAND):
        propose_rules(actor, run)
    for memory_id, reason in pruning.due_for_pruning(run.bank):
        with jobs.under_lease(run):
            _count(run, {"memories_pruned": pruning.prune(actor, memory_id, reason)})
    with jobs.under_lease(run):
        jobs.finish(run, duration_ms=round((time.monotonic() - started) * 1000))


def _decay(run: Consolidation) -> None:
    ids: list[UUID] = list(Balance.objects.filter(memory__bank=run.bank).values_list("memory", flat=True))
    for start in range(0, len(ids), DECAYED_AT_ONCE):
        with jobs.under_lease(run):
            age(ids[start : start + DECAYED_AT_ONCE])


def _examine(actor: Actor, run: Consolidation, memory: Memory) -> None:
    classed = class_neighbours(memory)
    with jobs.under_lease(run):
        tally = pairs.apply(actor, memory, classed)
        Memory.objects.filter(id=memory.id, revision=memory.revision).update(examined=True)
        _count(run, {**tally, "memories_examined": 1})


def _count(run: Consolidation, tally: Mapping[str, int]) -> None:
    Consolidation.objects.filter(id=run.id).update(**{name: F(name) + int(n) for name, n in tally.items()})
