"""Drawing lessons from a finished MaTTS group by comparing its rollouts."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple

from memories import llm
from memories.access.actors import Actor
from memories.db import jobs
from memories.embedding.store import Vectors
from memories.lessons.adding import draft, store_drafts, unseen_drafts
from memories.lessons.gate import doubt_of_run
from memories.lessons.sources import support, withdraw
from memories.models import Judge, Matts, Memory, Result, Source, Trajectory
from memories.rules.echoes import without_echoes
from memories.rules.lessons import rollouts as rules
from memories.runs.matts import MATTS_TAG
from memories.schemas.inputs import Lesson


class Shared(NamedTuple):
    lesson: Lesson
    origin: str
    runs: Sequence[Trajectory]


def compare(group: Matts) -> None:
    actor = Actor.system(group.bank, "distiller")
    runs = list(
        group.rollouts.exclude(outcome=Result.ABORTED).select_related("recording").order_by("created_at")
    )
    if any(run.expired for run in runs):  # with no transcript, comparing could only lose lessons
        with jobs.under_lease(group):
            jobs.finish(group)
        return
    shared = list(_lessons(group, runs))
    drafts = [draft(actor, found.lesson, origin=found.origin, domain=group.domain) for found in shared]
    for memory, found in zip(drafts, shared, strict=True):
        memory.tags = [*memory.tags, MATTS_TAG]
        doubts = (doubt_of_run(memory, run.recording.transcript) for run in found.runs)
        memory.hold_reason = next(filter(None, doubts), "")
    vectors = Vectors().load(unseen_drafts(group.bank, drafts))
    with jobs.under_lease(group):
        stale = Source.objects.filter(
            trajectory__matts=group, shared=True, memory__tags__contains=[MATTS_TAG]
        )
        for (memory, _), found in zip(store_drafts(actor, drafts, vectors), shared, strict=True):
            for run in found.runs:
                support(run, {memory.id: []}, shared=True)
            stale = stale.exclude(memory=memory, trajectory__in=found.runs)
        withdraw(Source.objects.filter(id__in=list(stale.values_list("id", flat=True))))
        jobs.finish(group, best=max(runs, key=_merit, default=None))


def _lessons(group: Matts, runs: Sequence[Trajectory]) -> Iterator[Shared]:
    won = [run for run in runs if run.outcome == Result.SUCCESS]
    lost = [run for run in runs if run.outcome == Result.FAILURE]
    transcripts = {run.id: without_echoes(run.recording.transcript) for run in won + lost}
    successes, failures = ([transcripts[run.id] for run in side] for side in (won, lost))
    if agreed := rules.consensus(successes, len(runs)):
        yield Shared(Lesson.model_construct(**asdict(agreed), tags=["consensus"]), Memory.Origin.RULE, won)
    if not llm.enabled(group.bank):
        for found in rules.contrasts(successes, failures):
            yield Shared(Lesson.model_construct(**asdict(found)), Memory.Origin.RULE, won + lost)
    elif won and lost:
        rollouts = [(run.outcome, transcripts[run.id]) for run in won + lost]
        for lesson in llm.contrast(group.bank, group.task, rollouts):
            yield Shared(lesson, Memory.Origin.LLM, won + lost)


def _merit(run: Trajectory) -> tuple[float, ...]:
    """A rollout's sort key: the most confident success wins, then the fewest errors and steps."""
    sign = {"success": 1, "failure": -1}.get(run.outcome, 0)
    sureness = sign * (run.verdict_confidence + (run.verdict_source != Judge.HEURISTIC))
    return sign, sureness, -run.tool_errors, -run.step_count, -(run.duration_ms or 0)
