"""Assembling a trace's spans into a run, and deleting the spans later."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from memories.access.actors import Actor
from memories.db import jobs
from memories.formats.otel.limits import CLOSED, UNCUT
from memories.formats.otel.operations import Operation
from memories.formats.otel.runs import run_body
from memories.ingest.runs import claimable_receipts, record_run
from memories.models import Status, Trace, Trajectory
from memories.runs.management import delete_run
from memories.schemas.inputs import NewRun, parse

KEEP_SPANS = timedelta(days=7)


def waiting_traces() -> QuerySet[Trace]:
    return Trace.objects.select_related("bank").order_by("due_at")


def assemble(trace: Trace) -> None:
    if not trace.pending:
        _expire(trace)
        return
    operations = map(Operation.model_validate_json, trace.spans.values_list("data", flat=True))
    body = run_body(operations, truncated=trace.cutoff != UNCUT)
    subject = body.pop("subject_id", "") if body else ""
    sent = parse(NewRun, body) if body else None
    with jobs.under_lease(trace):
        Trace.objects.filter(pk=trace.pk).update(
            run=_record(trace, sent, subject) if sent else trace.run_id,
            pending=False,
            rounds=trace.rounds + 1,
            status=Status.QUEUED,
            lease=None,
            attempts=0,
            error="",
            due_at=timezone.now() + KEEP_SPANS,
        )


def _record(trace: Trace, sent: NewRun, subject: str) -> Trajectory:
    actor = Actor(trace.bank, "agent", trace.author, trace.key)
    _follow_external_id(actor, trace, sent.external_id)
    usable = sorted(claimable_receipts(trace.bank, sent))
    if len(usable) < len(sent.retrieval_ids):
        about = sent.metadata["otel"]
        about["ignored"] = sorted({*about.get("ignored", ()), "reasoningbank.retrieval_ids"})
    run = record_run(actor, sent.model_copy(update={"retrieval_ids": usable})).run
    if subject:  # already hashed when its span was stored; `record_run` would hash it again
        Trajectory.objects.filter(pk=run.pk).update(subject=subject)
    return run


def _follow_external_id(actor: Actor, trace: Trace, external_id: str) -> None:
    """If a late span changes the run's `external_id`, rename or delete the old run to avoid a duplicate."""
    run = trace.run
    if not run or run.external_id == external_id or Trace.objects.filter(run=run).count() > 1:
        return
    if Trajectory.of(trace.bank).filter(external_id=external_id).exists():
        Trace.objects.filter(pk=trace.pk).update(run=None)
        delete_run(actor, run.id)
    else:
        Trajectory.objects.filter(pk=run.pk).update(external_id=external_id)


def _expire(trace: Trace) -> None:
    """Delete the spans. A trace with a run is kept closed, or a late span would overwrite the run."""
    with jobs.under_lease(trace):
        if trace.run_id:
            trace.spans.all().delete()
            jobs.finish(trace, cutoff=CLOSED)
        else:
            Trace.objects.filter(pk=trace.pk).delete()
