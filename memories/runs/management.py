from uuid import UUID

from django.db.models import Q, QuerySet

from memories.access import audit, labels
from memories.access.actors import Actor
from memories.db import jobs
from memories.db.locks import writing
from memories.errors import Conflict
from memories.lessons.removal import purge
from memories.lessons.rule_lessons import erase_findings
from memories.lessons.shared_words import subject_of
from memories.lessons.source_tasks import drop_unused, tally_errors, tasks_of
from memories.lessons.sources import without_sources
from memories.models import Event, FittedJudge, Judge, Matts, Outcome, Trace, Trajectory, Verdict
from memories.outcomes.credit import delete_outcomes, trial_name
from memories.outcomes.figures import recounting
from memories.outcomes.task_means import changing
from memories.runs import readings
from memories.runs.matts import compare_again


def retry_run(actor: Actor, run_id: UUID | str) -> Trajectory:
    """Queue a run to be judged and distilled again. Its lessons stay until that is done."""
    with writing(actor.bank):
        run = Trajectory.of(actor.bank).find(run_id)
        if run.expired:
            raise Conflict("This run's transcript has passed the bank's retention, and is gone.")
        run.verdicts.filter(source=Judge.LLM, truth="").delete()
        jobs.enqueue(run, stage=Trajectory.Stage.SCREEN, bulk=False)
        compare_again(run)
        audit.record(actor, "run.retried", run)
    return run


def relearn(actor: Actor, runs: QuerySet[Trajectory]) -> int:
    """Retry many runs, queued behind newly reported ones. Returns how many."""
    chosen = Trajectory.of(actor.bank).filter(id__in=runs.values("id"), expired=False)
    with writing(actor.bank):
        Verdict.objects.filter(trajectory__in=chosen, source=Judge.LLM, truth="").delete()
        jobs.enqueue_all(Matts.objects.filter(rollouts__in=chosen).exclude(status=Matts.OPEN))
        count = jobs.enqueue_all(chosen, stage=Trajectory.Stage.SCREEN, bulk=True)
        audit.record(actor, "runs.relearned", count=count)
    return count


def delete_run(actor: Actor, run_id: UUID | str) -> None:
    """Delete a run with its receipts, its credits, and every lesson that only it supported."""
    with writing(actor.bank):
        run = Trajectory.of(actor.bank).find(run_id)
        audit.record(actor, "run.deleted", run)
        taught, tasks = set(run.sources.values_list("memory", flat=True)), tasks_of(run)
        waiting = Q(external_id=run.external_id, trajectory=None) & ~Q(external_id="")
        receipts = actor.bank.retrieval_set.filter(Q(trajectory=run) | waiting)
        subject = subject_of(run)
        logged = Event.objects.filter(action="receipt.reported", target_id__in=[row.id for row in receipts])
        labels.keep_run(run, subject, also_for={event.target_id for event in logged if event.target_id})
        credits = Q(retrieval__in=list(receipts)) | Q(trial=trial_name(run.external_id, run.id))
        delete_outcomes(Outcome.of(actor.bank).filter(credits | Q(trajectory=run)))
        with recounting([run.id]):
            run.sources.all().delete()
        purge(without_sources(taught), actor, subject=subject)
        erase_findings(run)
        readings.forget([run])
        with changing(receipts.all()):
            receipts.delete()
        compare_again(run)
        FittedJudge.of(actor.bank).filter(domain=run.domain).delete()
        # Lock the traces, so that no span arrives during the cascading delete.
        list(Trace.objects.filter(run=run).select_for_update().order_by("trace_id"))
        run.delete()
        Matts.objects.filter(id__in=[run.matts_id] if run.matts_id else [], rollouts=None).delete()
        for task_id in tasks:
            tally_errors(task_id)
        drop_unused(tasks)
