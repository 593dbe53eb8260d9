"""Assembling a trace, or the traces of one conversation, into a run, and deleting the spans later."""

from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet, Sum
from django.utils import timezone

from memories.access.actors import Actor
from memories.db import jobs
from memories.formats.otel.limits import CLOSED, UNCUT
from memories.formats.otel.operations import Operation
from memories.formats.otel.runs import conversation_of, in_parts, run_body
from memories.ingest.runs import Redacted, claimable_receipts, redact_run, store_run
from memories.models import Status, Trace, Trajectory
from memories.runs.management import delete_run
from memories.schemas.inputs import NewRun, parse

KEEP_SPANS = timedelta(days=7)


def waiting_traces() -> QuerySet[Trace]:
    return Trace.objects.order_by("due_at")


def assemble(trace: Trace) -> None:
    if not trace.pending:
        _expire(trace)
        return
    own = _operations(trace)
    if (session := conversation_of(own)) != trace.session:
        trace.session = session
        Trace.objects.filter(pk=trace.pk).update(session=session)
    turns = _turns(trace)
    operations = [op for turn in turns for op in (own if turn == trace else _operations(turn))]
    body = run_body(operations, truncated=any(turn.cutoff != UNCUT for turn in turns))
    subject = body.pop("subject_id", "") if body else ""
    redacted = redact_run(trace.bank, parse(NewRun, body)) if body else None
    with jobs.under_lease(trace):
        if _state(_turns(trace)) != _state(turns):  # another worker may have stored the later turns
            jobs.advance(trace)
            return
        run_id = _record(trace, turns, redacted, subject).id if redacted else trace.run_id
        kept = {"run": run_id, "due_at": timezone.now() + KEEP_SPANS}
        Trace.objects.filter(pk=trace.pk).update(
            **kept,
            pending=False,
            rounds=trace.rounds + 1,
            status=Status.QUEUED,
            lease=None,
            attempts=0,
            error="",
        )
        Trace.objects.filter(pk__in=[turn.pk for turn in turns], pending=False).update(**kept)


def _operations(trace: Trace) -> list[Operation]:
    return list(map(Operation.model_validate_json, trace.spans.values_list("data", flat=True)))


def _turns(trace: Trace) -> list[Trace]:
    """The traces that make one run with this one. Those that were closed made an earlier run."""
    if not trace.session:
        return [trace]
    session = Trace.of(trace.bank).filter(session=trace.session).order_by("created_at", "trace_id")
    sizes = session.annotate(size=Sum("spans__size")).exclude(size=None).values_list("pk", "size")
    ids = next((part for part in in_parts(sizes) if trace.pk in part), [trace.pk])
    return list(session.filter(pk__in=ids)) or [trace]


def _state(turns: list[Trace]) -> list[tuple[UUID, int]]:
    return [(turn.pk, turn.rounds) for turn in turns]


def _record(trace: Trace, turns: list[Trace], redacted: Redacted, subject: str) -> Trajectory:
    actor, sent = Actor(trace.bank, "agent", trace.author, trace.key), redacted.sent
    for run in Trajectory.objects.filter(traces__in=turns).exclude(external_id=sent.external_id).distinct():
        _follow_external_id(actor, run, turns, sent.external_id)
    usable = sorted(claimable_receipts(trace.bank, sent))
    if len(usable) < len(sent.retrieval_ids):
        about = sent.metadata["otel"]
        about["ignored"] = sorted({*about.get("ignored", ()), "reasoningbank.retrieval_ids"})
    run = store_run(actor, redacted._replace(sent=sent.model_copy(update={"retrieval_ids": usable}))).run
    if subject:  # already hashed when its span was stored; `redact_run` would hash it again
        Trajectory.objects.filter(pk=run.pk).update(subject=subject)
    return run


def _follow_external_id(actor: Actor, run: Trajectory, turns: list[Trace], external_id: str) -> None:
    """If late spans change the run's `external_id`, rename or delete the old run to avoid a duplicate."""
    if run.traces.exclude(pk__in=[turn.pk for turn in turns]).exists():
        return
    if Trajectory.of(actor.bank).filter(external_id=external_id).exists():
        run.traces.update(run=None)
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
