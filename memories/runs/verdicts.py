"""A run's verdicts, and which of them wins. Needs the bank's write lock."""

from memories.access import audit
from memories.access.actors import Actor
from memories.db import jobs
from memories.db.sql import fetch
from memories.lessons.sources import withdraw_model_lessons
from memories.models import Judge, Result, Status, Trajectory, Verdict
from memories.outcomes.credit import credit_run, mark_aided
from memories.runs.matts import compare_again
from memories.schemas.inputs import Report

REASONING: dict[str, str] = {Judge.REPORTED: "Reported by the caller.", Judge.HUMAN: "Decided by a person."}

CLAIM_EARLY_REPORTS = """
    WITH receipts AS (
        UPDATE memories_retrieval SET trajectory_id = %(run)s
        WHERE bank_id = %(bank)s AND external_id = %(external_id)s
            AND external_id <> '' AND trajectory_id IS NULL
    ), verdicts AS (
        UPDATE memories_verdict SET trajectory_id = %(run)s
        WHERE bank_id = %(bank)s AND external_id = %(external_id)s
            AND external_id <> '' AND trajectory_id IS NULL
    )
    SELECT outcome, author, key_id FROM memories_retrieval WHERE trajectory_id = %(run)s AND reported
    ORDER BY created_at DESC LIMIT 1
"""


def choose_verdict_and_credit(run: Trajectory) -> None:
    choose_verdict(run)
    credit_run(run)


def choose_verdict(run: Trajectory) -> None:
    """Copy the winning verdict to the run: the most trusted source, then the latest."""
    verdicts = list(run.verdicts.order_by("created_at"))
    winner = max(reversed(verdicts), key=lambda verdict: Judge.values.index(verdict.source), default=None)
    held = Verdict(outcome=Result.ABORTED, confidence=0) if run.aborted else winner or Verdict(confidence=0)
    chosen = {
        "outcome": held.outcome,
        "verdict_source": held.source,
        "verdict_confidence": held.confidence,
        "verdict_reasoning": held.reasoning or REASONING.get(held.source, ""),
        "feedback": _feedback(run, verdicts, held),
    }
    if changed := [name for name, value in chosen.items() if getattr(run, name) != value]:
        vars(run).update(chosen)
        run.save(update_fields=changed)


def _feedback(run: Trajectory, verdicts: list[Verdict], held: Verdict) -> str:
    """Return the latest feedback that agrees with the winning outcome, else any sent with no outcome."""
    agreeing = (
        v.feedback for v in reversed(verdicts) if v.feedback and (run.aborted or v.outcome == held.outcome)
    )
    came_with_outcome = any(v.source == Judge.REPORTED and not v.sent_apart for v in verdicts)
    return next(agreeing, "" if came_with_outcome else run.recording.feedback)


def add_verdict(actor: Actor, run: Trajectory, report: Report, source: Judge) -> None:
    """Add a verdict sent separately from the run, and redo credits and lessons. A repeat adds nothing."""
    report = report.redacted(actor.bank.settings.redact_fields)
    claim_early_reports(run)
    last = run.verdicts.filter(source=source, sent_apart=True).order_by("created_at").last()
    repeated = last and last.outcome == report.outcome and report.feedback in ("", last.feedback)
    before = basis(run)
    if not repeated or (run.verdict_source == source and run.outcome != report.outcome):
        run.verdicts.create(
            **actor.stamp, outcome=report.outcome, feedback=report.feedback, source=source, sent_apart=True
        )
        audit.record(actor, "verdict.given", run, outcome=report.outcome, source=source)
    choose_verdict_and_credit(run)
    if basis(run) != before or (run.stage == Trajectory.Stage.JUDGE and run.status != Status.DONE):
        redo_lessons(run)


def basis(run: Trajectory) -> tuple[str, bool, str]:
    """Return the parts of the run's verdict that distillation depends on."""
    return run.outcome, run.decided, run.feedback


def redo_lessons(run: Trajectory) -> None:
    if run.expired:  # the transcript is gone, so keep its lessons
        return
    withdraw_model_lessons(run)
    compare_again(run)
    screened = run.stage != Trajectory.Stage.SCREEN
    jobs.enqueue(run, stage=Trajectory.Stage.DISTILL if screened else run.stage)


def claim_early_reports(run: Trajectory) -> None:
    """Attach the receipts and verdicts that came under the run's `external_id` before the run itself did."""
    reported = fetch(
        CLAIM_EARLY_REPORTS, {"run": run.id, "bank": run.bank_id, "external_id": run.external_id}
    )
    mark_aided(run)
    if reported and not run.verdicts.filter(source=Judge.REPORTED).exists():
        [(outcome, author, key_id)] = reported
        stamp = {"bank_id": run.bank_id, "author": author, "key_id": key_id}
        run.verdicts.create(**stamp, source=Judge.REPORTED, outcome=outcome, sent_apart=True)
