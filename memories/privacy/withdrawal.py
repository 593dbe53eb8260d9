"""Withdrawing all that one API key wrote."""

from typing import TypeVar
from uuid import UUID

from django.db.models import QuerySet
from pydantic import Field

from memories.access import audit
from memories.access.actors import Actor
from memories.access.keys import revoke_key
from memories.db.procedures import Phase, along, begin, one_step, see_through, step, until_gone
from memories.lessons.links import delete_link
from memories.lessons.pruning import reprieve
from memories.lessons.removal import purge
from memories.lessons.source_tasks import drop_unused
from memories.lessons.sources import withdraw, without_sources
from memories.lessons.status import activate, retire
from memories.models import (
    ApiKey,
    Checkpoint,
    Evaluation,
    Event,
    FittedJudge,
    Link,
    Matts,
    Memory,
    Outcome,
    Procedure,
    Retrieval,
    Revision,
    Source,
    Trace,
    Trajectory,
    Trial,
    Verdict,
)
from memories.models.base import Authored
from memories.outcomes.baselines import measure_outcomes, measure_receipts, measured_receipts
from memories.outcomes.credit import delete_outcomes
from memories.outcomes.figures import names_of, recounting
from memories.privacy.edits import undo_decisions, undo_edits
from memories.privacy.receipts import delete_receipts
from memories.privacy.reports import release_from, withdraw_from_receipts, withdraw_verdicts
from memories.privacy.steps import RECEIPTS_A_STEP, ROWS_A_STEP, RUNS_A_STEP, counting_memories
from memories.runs.management import delete_run
from memories.runs.matts import MATTS_TAG
from memories.schemas.outputs import Output

A = TypeVar("A", bound=Authored)

TAKING_UP = ("edited", "pinned", "approved", "kept", "restored", "made standing")


class Withdrawn(Output):
    trajectories: int
    retrievals: int
    verdicts: int = Field(description="Besides those that went with its runs.")
    outcomes: int = Field(description="Outcomes that the key reported on a memory.")
    links: int
    checkpoints: int
    trials: int = Field(description="Tasks of evaluations.")
    memories: int = Field(description="Deleted: those that it wrote, and those learned from it alone.")
    memories_retired: int = Field(description="Its own that others took up. They can be restored.")
    memories_restored: int = Field(description="Memories that its reports had caused to be pruned.")
    memories_reverted: int = Field(description="Memories in which its changes were undone.")
    decisions: int = Field(description="Contradictions that are open again.")

    def summary(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in self if count) or "nothing"


def withdraw_key(actor: Actor, key_id: UUID | str) -> Withdrawn:
    """Revoke a key and undo all that it wrote."""
    key = revoke_key(actor, key_id)
    job = begin(**actor.stamp, kind=Procedure.Kind.WITHDRAWAL, target=str(key.id))
    return Withdrawn(**see_through(job, PHASES))


def _key(job: Procedure) -> ApiKey:
    return ApiKey.of(job.bank).select_related("bank").find(job.target)


def _written(job: Procedure, model: type[A]) -> QuerySet[A]:
    return model.of(job.bank).filter(key=_key(job))


def _plan(job: Procedure) -> None:
    """Note the memories that somebody else took up, and the domains whose success rates will change."""
    added = _written(job, Source).filter(trajectory=None).values("memory")
    taken_up = Revision.objects.filter(memory__in=added, action__in=TAKING_UP).exclude(key=_key(job))
    domains = (
        _written(job, Trajectory)
        .values_list("domain")
        .union(
            _written(job, Verdict).values_list("trajectory__domain"),
            _written(job, Retrieval).values_list("trajectory__domain"),
        )
    )
    job.notes = {
        "curated": [str(memory) for memory in taken_up.values_list("memory", flat=True).distinct()],
        "domains": [domain for (domain,) in domains if domain is not None],
    }
    job.result = dict.fromkeys(Withdrawn.model_fields, 0) | {"retrievals": _written(job, Retrieval).count()}
    with step(job):
        job.save(update_fields=["notes"])


def _undo_changes(job: Procedure) -> None:
    actor, key = Actor.behind(job), _key(job)
    job.add(decisions=undo_decisions(actor, key), memories_reverted=undo_edits(actor, key))


def _withdraw_outcomes(job: Procedure) -> None:
    reported = _written(job, Outcome).filter(retrieval=None)
    until_gone(job, reported, lambda rows: job.add(outcomes=delete_outcomes(rows)), ROWS_A_STEP)


def _withdraw_links(job: Procedure) -> None:
    def unlink(links: QuerySet[Link]) -> None:
        delete_link(links.get())
        job.add(links=1)

    until_gone(job, _written(job, Link), unlink, 1)


def _withdraw_records(job: Procedure) -> None:
    checkpoints, trials = _written(job, Checkpoint), _written(job, Trial)
    until_gone(job, checkpoints, lambda rows: job.add(checkpoints=rows.delete()[0]), ROWS_A_STEP)
    until_gone(job, trials, lambda rows: job.add(trials=rows.delete()[0]), ROWS_A_STEP)
    until_gone(job, _written(job, Evaluation).filter(trials=None), QuerySet.delete, ROWS_A_STEP)


@one_step
def _withdraw_shared_lessons(job: Procedure) -> None:
    """An LLM wrote these lessons partly from the key's runs, so withdraw the other runs' support too."""
    shared = Source.of(job.bank).filter(shared=True)
    tainted = shared.filter(trajectory__key=_key(job), memory__origin=Memory.Origin.LLM)
    with counting_memories(job):
        withdraw(shared.filter(memory__in=list(tainted.values_list("memory", flat=True))))
        withdraw(shared.filter(trajectory__matts__key=_key(job), memory__tags__contains=[MATTS_TAG]))


def _withdraw_runs(job: Procedure) -> None:
    actor, key = Actor.behind(job), _key(job)

    def delete(runs: QuerySet[Trajectory]) -> None:
        with counting_memories(job):
            for run in runs:
                release_from(run, key)
                delete_run(actor, run.id)
                job.add(trajectories=1)

    until_gone(job, _written(job, Trajectory), delete, RUNS_A_STEP)
    for model in (Matts, Trace):
        until_gone(job, _written(job, model), QuerySet.delete, RECEIPTS_A_STEP)


def _withdraw_reports_on_receipts(job: Procedure) -> None:
    key, reports = _key(job), _written(job, Event).filter(action="receipt.reported")
    along(job, reports, "target_id", lambda ids: withdraw_from_receipts(key, ids), RECEIPTS_A_STEP)


def _withdraw_verdicts(job: Procedure) -> None:
    key, verdicts = _key(job), _written(job, Verdict)

    def take_back(some: QuerySet[Verdict]) -> None:
        with counting_memories(job):
            job.add(verdicts=withdraw_verdicts(key, some))

    until_gone(job, verdicts, take_back, RUNS_A_STEP)
    until_gone(job, _written(job, Retrieval), delete_receipts, RECEIPTS_A_STEP)


def _withdraw_memories(job: Procedure) -> None:
    """Remove the memories that only this key supports. Those that others took up are retired instead."""
    actor, key, added = Actor.behind(job), _key(job), _written(job, Source).filter(trajectory=None)

    def remove(some: QuerySet[Source]) -> None:
        written = set(some.values_list("memory", flat=True))
        sources = added.filter(memory__in=written)
        tasks = set(sources.values_list("source_task", flat=True))
        with recounting(names_of(sources)):
            sources.delete()
        with counting_memories(job):
            purge(without_sources(written).exclude(id__in=job.notes["curated"]), actor)
        for memory in without_sources(written).filter(
            status__in=[Memory.Status.ACTIVE, Memory.Status.PENDING]
        ):
            for duplicate in memory.duplicates.all():
                activate(actor, duplicate, "unmerged")
            retire(actor, memory, f"All that {key.label} wrote was withdrawn.")
            job.add(memories_retired=1)
        drop_unused(tasks)

    until_gone(job, added, remove, RUNS_A_STEP)


def _measure_receipts_again(job: Procedure) -> None:
    receipts = measured_receipts(job.bank, job.notes["domains"], since=_key(job).created_at)
    along(job, receipts, "id", measure_receipts, RECEIPTS_A_STEP)


def _measure_outcomes_again(job: Procedure) -> None:
    outcomes = Outcome.of(job.bank).filter(
        retrieval=None, memory__domain__in=job.notes["domains"], occurred_at__gte=_key(job).created_at
    )
    along(job, outcomes, "id", measure_outcomes, RECEIPTS_A_STEP)


@one_step
def _finish(job: Procedure) -> None:
    actor, key = Actor.behind(job), _key(job)
    FittedJudge.of(job.bank).filter(domain__in=job.notes["domains"]).delete()
    job.add(memories_restored=reprieve(actor, since=key.created_at))
    audit.record(actor, "key.withdrawn", key, **job.result)


PHASES: list[Phase] = [
    _plan,
    _undo_changes,
    _withdraw_outcomes,
    _withdraw_links,
    _withdraw_records,
    _withdraw_shared_lessons,
    _withdraw_runs,
    _withdraw_reports_on_receipts,
    _withdraw_verdicts,
    _withdraw_memories,
    _measure_receipts_again,
    _measure_outcomes_again,
    _finish,
]
