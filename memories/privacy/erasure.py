"""Erasing all that a bank holds about one customer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from memories.access import audit, labels
from memories.access.actors import Actor
from memories.db.procedures import Phase, begin, one_step, see_through, step, until_gone
from memories.embedding.backfill import embed_missing
from memories.errors import Unavailable
from memories.lessons.removal import purge
from memories.lessons.source_tasks import tally_errors, task_key
from memories.models import (
    Event,
    Finding,
    Label,
    Matts,
    Memory,
    Outcome,
    Procedure,
    Retrieval,
    SourceTask,
    Span,
    Trajectory,
    Trial,
)
from memories.outcomes.credit import delete_outcomes, trial_name
from memories.privacy.quotations import Quotations, find_quotations, remove_quotations
from memories.privacy.receipts import delete_receipts
from memories.privacy.steps import RECEIPTS_A_STEP, RUNS_A_STEP, counting_memories
from memories.privacy.subjects import Dossier, compile_dossier
from memories.rules.text import digest
from memories.runs.continuations import join_all
from memories.runs.management import delete_run
from memories.schemas.fields import GivenName
from memories.schemas.inputs import Input
from memories.schemas.outputs import Output


class Erasure(Input):
    subject_id: GivenName = Field(description="As it was sent with runs and retrievals.")


class Erased(Output):
    trajectories: int
    retrievals: int
    spans: int
    verdicts: int = Field(description="Verdicts that waited for a run.")
    trials: int = Field(description="Tasks of evaluations.")
    memories: int
    memories_reworded: int = Field(description="Others support these, so they only lost the subject's words.")


class Plan(BaseModel):
    """What the customer's rows tell about others, noted before they go."""

    runs: set[UUID]
    receipts: set[UUID]
    external_ids: set[str]
    refs: set[str]
    tasks: set[str]
    errors: set[str]
    quotations: Quotations


def erase(actor: Actor, erasure: Erasure) -> Erased:
    """Erase the subject. The audit log records the counts, but not the subject."""
    subject = actor.bank.hash_subject(erasure.subject_id)
    job = begin(**actor.stamp, kind=Procedure.Kind.ERASURE, target=subject)
    return Erased(**see_through(job, PHASES))


def _plan(job: Procedure) -> None:
    join_all(job.bank)
    dossier = compile_dossier(job.bank, job.target)
    plan = Plan(
        runs=set(dossier.runs.values_list("id", flat=True)),
        receipts=set(dossier.receipts.values_list("id", flat=True)),
        external_ids=dossier.external_ids,
        refs=dossier.refs,
        tasks=dossier.tasks(),
        errors=_errors(dossier),
        quotations=find_quotations(dossier),
    )
    with step(job):
        job.notes = plan.model_dump(mode="json")
        job.save(update_fields=["notes"])
        job.result = dict.fromkeys(Erased.model_fields, 0)
        spans = Span.objects.filter(trace__in=dossier.traces).count()
        job.add(trajectories=len(plan.runs), retrievals=len(plan.receipts), spans=spans)


def _delete_planned(job: Procedure) -> None:
    plan = Plan.model_validate(job.notes)

    def delete(runs: QuerySet[Trajectory]) -> None:
        with counting_memories(job), _leaving_no_label(job):
            _delete_runs(job, runs)

    until_gone(job, Trajectory.objects.filter(id__in=plan.runs), delete, RUNS_A_STEP)
    until_gone(job, Retrieval.objects.filter(id__in=plan.receipts), delete_receipts, RECEIPTS_A_STEP)


@one_step
def _finish(job: Procedure) -> None:
    """Delete what is left or has come since, and take the customer's words out of others' rows."""
    plan, bank = Plan.model_validate(job.notes), job.bank
    rest = compile_dossier(bank, job.target, external_ids=plan.external_ids, refs=plan.refs)
    job.add(trajectories=rest.runs.count(), retrievals=rest.receipts.count(), verdicts=rest.verdicts.count())
    job.add(trials=Trial.of(bank).filter(subject=job.target).delete()[0])
    with counting_memories(job), _leaving_no_label(job):
        _delete_rest(job, rest, tasks=plan.tasks | rest.tasks(), errors=plan.errors | _errors(rest))
    labels.erase(bank, job.target, rest.external_ids | rest.refs)
    job.add(memories_reworded=remove_quotations(bank, plan.quotations))
    audit.record(Actor.behind(job), "subject.erased", **job.result)


def _embed(job: Procedure) -> None:
    if job.result["memories_reworded"]:
        with suppress(Unavailable):  # else the daily consolidation embeds them
            embed_missing(job.bank)


PHASES: list[Phase] = [_plan, _delete_planned, _finish, _embed]


@contextmanager
def _leaving_no_label(job: Procedure) -> Iterator[None]:
    """Leave unnamed in the audit log all that the block deletes. It holds the lock, so nobody else does."""
    started = timezone.now()
    yield
    deletions = Event.of(job.bank).filter(
        action__in=["run.deleted", "memory.deleted"], created_at__gte=started
    )
    Label.objects.filter(id__in=deletions.values("target_id")).delete()


def _errors(dossier: Dossier) -> set[str]:
    return set(Finding.objects.filter(trajectory__in=dossier.runs).values_list("signature", flat=True))


def _delete_runs(job: Procedure, runs: QuerySet[Trajectory]) -> None:
    for run_id in list(runs.values_list("id", flat=True)):
        delete_run(Actor.behind(job), run_id)


def _delete_rest(job: Procedure, dossier: Dossier, *, tasks: set[str], errors: set[str]) -> None:
    bank, digests = job.bank, {digest(task_key("", task).text) for task in tasks}
    _delete_runs(job, dossier.runs)
    delete_receipts(dossier.receipts)
    dossier.verdicts.delete()
    dossier.traces.delete()
    trials = [trial_name(external_id, None) for external_id in dossier.external_ids]
    delete_outcomes(Outcome.of(bank).filter(trial__in=trials))
    reflections = set(dossier.checkpoints.exclude(memory=None).values_list("memory", flat=True))
    dossier.checkpoints.delete()
    purge(Memory.objects.filter(id__in=reflections), Actor.behind(job))
    Matts.of(bank).filter(task__in=tasks, rollouts=None).delete()
    SourceTask.of(bank).filter(digest__in=digests, trajectories=None).delete()
    # Other tasks' `warned` tallies are keyed by these errors' text, so recount them.
    for task in SourceTask.of(bank).filter(warned__has_any_keys=list(errors)).only("id") if errors else ():
        tally_errors(task.id)
