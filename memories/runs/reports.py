"""The ways in which callers say how a task ended."""

import uuid
from uuid import UUID

from django.utils import timezone

from memories.access import audit, labels
from memories.access.actors import Actor, Permission
from memories.db.locks import writing
from memories.errors import Invalid
from memories.models import Judge, Memory, Outcome, Retrieval, Trajectory, Verdict
from memories.outcomes.baselines import direct_baseline
from memories.outcomes.credit import credit_receipts, task_name, trial_name
from memories.outcomes.figures import refiguring
from memories.runs.verdicts import add_verdict, follow_refs, repeats, settle
from memories.schemas.inputs import LateReport, NewOutcome, Report


def report_on_run(actor: Actor, run_id: UUID | str, report: Report) -> Trajectory:
    """Add a verdict: `human` if the actor may curate, otherwise `reported`."""
    source = Judge.HUMAN if actor.may(Permission.CURATE) else Judge.REPORTED
    with writing(actor.bank):
        run = Trajectory.of(actor.bank).find(run_id)
        add_verdict(actor, run, report, source)
    return run


def report_late(actor: Actor, report: LateReport) -> Trajectory | None:
    """Add a verdict by `external_id` and return the run. If it has not arrived, keep the verdict for it."""
    report = report.redacted(actor.bank.settings.redact_fields)
    with writing(actor.bank, hold_intake=True):
        if run := Trajectory.of(actor.bank).filter(external_id=report.external_id).first():
            add_verdict(actor, run, report, Judge.REPORTED)
            return run
        waiting = Verdict.of(actor.bank).filter(trajectory=None, external_id=report.external_id)
        waiting.delete()
        verdict = waiting.create(**actor.stamp, **report.model_dump(), source=Judge.REPORTED, sent_apart=True)
        if receipts := _conversation(actor, report.external_id):
            credit_receipts(receipts, report.outcome)
        _log_early(actor, verdict)
    return None


def report_on_ref(actor: Actor, report: LateReport) -> list[Trajectory]:
    """Report on every run that has the `ref`, and on those that come later. Return those that are here."""
    report = report.redacted(actor.bank.settings.redact_fields)
    with writing(actor.bank, hold_intake=True):
        runs = list(Trajectory.of(actor.bank).exclude(refs=[]).filter(refs__contains=[report.ref]))
        standing = Verdict.of(actor.bank).filter(trajectory=None, ref=report.ref)
        if (last := standing.first()) and repeats(report, last):
            return runs
        standing.delete()
        said = {**report.said, "ref": report.ref, "source": Judge.REPORTED, "sent_apart": True}
        _log_early(actor, standing.create(**actor.stamp, **said))
        for run in runs:
            follow_refs(run)
            audit.record(actor, "verdict.given", run, outcome=report.outcome, source=Judge.REPORTED)
            settle(run)
    return runs


def report_on_receipt(actor: Actor, receipt_id: UUID | str, report: Report) -> Retrieval:
    with writing(actor.bank, hold_intake=True):
        receipt = Retrieval.of(actor.bank).find(receipt_id)
        if receipt.trajectory:
            add_verdict(actor, receipt.trajectory, report, Judge.REPORTED)
        elif receipt.external_id:
            report_late(actor, LateReport(**report.said, external_id=receipt.external_id))
        elif report.solution:
            raise Invalid("solution: It needs a run, and this receipt has none. Send it with the run.")
        elif receipt.outcome != report.outcome:
            credit_receipts([receipt], report.outcome)
            audit.record(actor, "receipt.reported", receipt, outcome=report.outcome)
    receipt.refresh_from_db()
    return receipt


def report_on_memory(actor: Actor, memory_id: UUID | str, report: NewOutcome) -> Memory:
    """Record an outcome for one memory. A later report with the same `external_id` replaces it."""
    report = report.redacted(actor.bank.settings.redact_fields)
    trial = trial_name(report.external_id, uuid.uuid4())
    now = timezone.now()
    occurred_at = min(report.occurred_at or now, now)
    with writing(actor.bank):
        memory = Memory.of(actor.bank).find(memory_id)
        if not memory.outcomes.filter(trial=trial, retrieval__isnull=False).exists():
            details = {
                **actor.stamp,
                **report.model_dump(include={"impact", "description", "context"}),
                "task": task_name(report.task_id, trial),
                "success": report.outcome == "success",
                "baseline": direct_baseline(memory, occurred_at),
                "occurred_at": occurred_at,
            }
            with refiguring(actor.bank.id, [trial]):
                Outcome.objects.update_or_create(memory=memory, trial=trial, defaults=details)
            audit.record(actor, "memory.reported", memory, outcome=report.outcome)
    memory.refresh_from_db()
    return memory


def _conversation(actor: Actor, external_id: str) -> list[Retrieval]:
    receipts = Retrieval.of(actor.bank).filter(external_id=external_id, trajectory=None)
    return list(receipts.order_by("created_at"))


def _log_early(actor: Actor, verdict: Verdict) -> None:
    audit.record(actor, "verdict.kept", verdict, outcome=verdict.outcome)
    labels.keep_early_verdict(verdict)
