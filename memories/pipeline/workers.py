"""Each kind of job that workers do, in order of priority within a bank, and the loop that claims them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from memories import llm
from memories.consolidate.stage import consolidate
from memories.db import jobs
from memories.db.procedures import carry_out
from memories.distill.matts import compare
from memories.errors import Busy
from memories.failures.diagnosis import diagnose, waiting_patterns
from memories.failures.mining import mine_domain, waiting_domains
from memories.ingest.traces import assemble, waiting_traces
from memories.lessons.schedule import runnable_consolidations
from memories.models import Procedure, Trajectory
from memories.pipeline.run import judge_and_distill, screen
from memories.pipeline.turns import Rota, Source, Turn
from memories.privacy import erasure, withdrawal
from memories.runs.matts import comparable_groups
from memories.transfer import restoring


@dataclass(frozen=True)
class Stage:
    queue: Callable[[], QuerySet[Any]]
    run: Callable[[Any], None]
    source: Source
    uses_llm: bool = True

    @property
    def slow(self) -> bool:
        return self.uses_llm and llm.enabled()


def _of_runs(stage: str, run: Callable[[Trajectory], None]) -> Stage:
    runs = Trajectory.objects.filter(stage=stage).order_by("bulk", "due_at")
    source = Source("memories_trajectory", f"stage = '{stage}'")
    return Stage(runs.all, run, source, uses_llm=stage != Trajectory.Stage.SCREEN)


def _go_on_with(job: Procedure) -> None:
    phases = {"erasure": erasure.PHASES, "withdrawal": withdrawal.PHASES, "restore": restoring.PHASES}
    carry_out(job, phases[job.kind])


STAGES = [
    Stage(
        Procedure.objects.all, _go_on_with, Source("memories_procedure", while_restoring=True), uses_llm=False
    ),
    Stage(runnable_consolidations, consolidate, Source("memories_consolidation")),
    Stage(comparable_groups, compare, Source("memories_matts")),
    _of_runs(Trajectory.Stage.DISTILL, judge_and_distill),
    _of_runs(Trajectory.Stage.JUDGE, judge_and_distill),
    Stage(waiting_traces, assemble, Source("memories_trace"), uses_llm=False),
    _of_runs(Trajectory.Stage.SCREEN, screen),
    Stage(waiting_domains, mine_domain, Source("memories_mining"), uses_llm=False),
    Stage(waiting_patterns, diagnose, Source("memories_pattern")),
]

_rota = Rota()


def work(*, seconds: float, queue: str | None = None) -> int:
    """Do the due jobs of one Celery queue, or of all, for about `seconds`. Return how many were done."""
    ends, done, stages = time.monotonic() + seconds, 0, _stages(queue)
    idle: list[Turn] = []
    while stages and (turn := _rota.next_turn([stage.source for stage in stages], idle)):
        stage = stages[turn.queue]
        if not (job := jobs.claim(_unpaused(stage).filter(bank=turn.bank))):
            idle.append(turn)
            continue
        _rota.last, done, idle = turn.bank, done + 1, []
        try:
            jobs.perform(job, stage.run)
        except Busy:
            _rota.pass_over(turn.bank)
        if time.monotonic() >= ends:
            break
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
