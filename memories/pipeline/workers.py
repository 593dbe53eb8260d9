"""Each kind of job that workers do, in order of priority, and the loop that claims them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from memories import llm
from memories.consolidate.stage import consolidate
from memories.db import jobs
from memories.distill.matts import compare
from memories.failures.diagnosis import diagnose, waiting_patterns
from memories.failures.mining import mine_domain, waiting_domains
from memories.ingest.traces import assemble, waiting_traces
from memories.lessons.schedule import runnable_consolidations
from memories.models import Trajectory
from memories.pipeline.run import judge_and_distill, screen
from memories.runs.matts import comparable_groups


@dataclass(frozen=True)
class Stage:
    queue: Callable[[], QuerySet[Any]]
    run: Callable[[Any], None]
    uses_llm: bool = True

    @property
    def slow(self) -> bool:
        return self.uses_llm and llm.enabled()


def _runs_at(*stages: str) -> Callable[[], QuerySet[Trajectory]]:
    runs = Trajectory.objects.select_related("bank").order_by("bulk", "due_at")
    return lambda: runs.filter(stage__in=stages)


STAGES = [
    Stage(runnable_consolidations, consolidate),
    Stage(comparable_groups, compare),
    Stage(_runs_at(Trajectory.Stage.JUDGE, Trajectory.Stage.DISTILL), judge_and_distill),
    Stage(waiting_traces, assemble, uses_llm=False),
    Stage(_runs_at(Trajectory.Stage.SCREEN), screen, uses_llm=False),
    Stage(waiting_domains, mine_domain, uses_llm=False),
    Stage(waiting_patterns, diagnose),
]


def work(*, seconds: float, queue: str | None = None) -> int:
    """Do the due jobs of one Celery queue, or of all, for about `seconds`. Return how many were done."""
    ends, done = time.monotonic() + seconds, 0
    for stage in _stages(queue):
        while job := jobs.claim(_unpaused(stage)):
            jobs.perform(job, stage.run)
            done += 1
            if time.monotonic() >= ends:
                return done
    return done


def count_due(limit: int, queue: str | None = None) -> int:
    """How many jobs could start now, counting no further than `limit`."""
    return min(limit, sum(jobs.due(_unpaused(stage))[:limit].count() for stage in _stages(queue)))


def _stages(queue: str | None) -> list[Stage]:
    return [stage for stage in STAGES if queue in (None, jobs.SLOW if stage.slow else jobs.QUICK)]


def _unpaused(stage: Stage) -> QuerySet[Any]:
    """Return the stage's jobs, except those waiting for a paused LLM. Those get the reason in `error`."""
    waiting = stage.queue()
    for reason, bank_id in llm.pauses() if stage.slow else ():
        paused = ~Q(bank__overrides__contains={"use_llm": False}) & (Q(bank=bank_id) if bank_id else Q())
        jobs.explain_wait(waiting.filter(paused), reason)
        waiting = waiting.exclude(paused)
    return waiting
