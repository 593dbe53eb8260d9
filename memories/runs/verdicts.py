"""A run's verdicts, and which of them wins. Needs the bank's write lock."""

from uuid import uuid4

from memories.access import audit
from memories.access.actors import Actor
from memories.db import jobs, rows
from memories.db.sql import fetch
from memories.lessons.examples import update_example
from memories.lessons.schedule import request_consolidation, request_mining
from memories.lessons.shared_words import subject_of, witness
from memories.lessons.sources import withdraw_model_lessons
from memories.models import Consolidation, Judge, Result, Status, Trajectory, Verdict
from memories.outcomes.credit import credit_run, mark_aided
from memories.outcomes.judges import record_of
from memories.rules.judging.standing import Standing
from memories.runs.matts import compare_again
from memories.schemas.inputs import Report

REASONING: dict[str, str] = {Judge.REPORTED: "Reported by the caller.", Judge.HUMAN: "Decided by a person."}
NO_BETTER = (
    "On this bank's labelled runs, the LLM judge does no better than guessing. Its verdicts do not count."
)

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
    """Choose the run's verdict, and make its credits, its example and the patterns agree with that."""
    choose_verdict(run)
    credit_run(run)
    update_example(run)
    request_mining(run.bank_id, run.domain)


def choose_verdict(run: Trajectory) -> None:
    """Copy the winning verdict to the run: the most trusted source, then the latest."""
    verdicts = rows.of_run(Verdict, run)
    winner = max(reversed(verdicts), key=_trust, default=None)
    held = Verdict(outcome=Result.ABORTED, confidence=0) if run.aborted else winner or Verdict(confidence=0)
    for verdict in verdicts:
        if verdict.source == Judge.LLM:
            _weigh(run, verdict, held)
    if held.standing == Standing.GUESSING:
        held = Verdict(outcome=Result.UNKNOWN, source=Judge.LLM, confidence=0, reasoning=NO_BETTER)
    chosen = {
        "outcome": held.outcome,
        "verdict_source": held.source,
        "verdict_confidence": held.confidence,
        "verdict_reasoning": held.reasoning or REASONING.get(held.source, ""),
        "feedback": _said("feedback", run, verdicts, held),
        "solution": _said("solution", run, sorted(verdicts, key=_trust), held),
    }
    if changed := {name: value for name, value in chosen.items() if getattr(run, name) != value}:
        rows.update(run, **changed)
    if "solution" in changed and run.stage != Trajectory.Stage.SCREEN:
        witness(run)


def _trust(verdict: Verdict) -> int:
    return Judge.values.index(verdict.source)


def _weigh(run: Trajectory, verdict: Verdict, held: Verdict) -> None:
    """Enter an LLM's verdict in its model's record if the run is labelled, and note the model's standing."""
    truth = held.outcome if held.source in (Judge.REPORTED, Judge.HUMAN) else ""
    standing = record_of(run.bank, verdict.model).standing
    if (verdict.truth, verdict.standing) == (truth, standing):
        return
    verdict.truth, verdict.standing = truth, standing
    verdict.save(update_fields=["truth", "standing"])
    if record_of(run.bank, verdict.model).standing != standing:  # its other verdicts must be weighed again
        request_consolidation(Actor.system(run.bank, "judge"), Consolidation.Trigger.JUDGE)


def _said(field: str, run: Trajectory, verdicts: list[Verdict], held: Verdict) -> str:
    """Return the last feedback or solution that agrees with the outcome, else any sent with no outcome."""
    agreeing = (getattr(v, field) for v in reversed(verdicts) if run.aborted or v.outcome == held.outcome)
    came_with_outcome = any(v.source == Judge.REPORTED and not v.sent_apart for v in verdicts)
    return next(filter(None, agreeing), "" if came_with_outcome else str(getattr(run.recording, field)))


def add_verdict(actor: Actor, run: Trajectory, report: Report, source: Judge) -> None:
    """Add a verdict sent separately from the run, and redo credits and lessons. A repeat adds nothing."""
    report = report.redacted(actor.bank.settings.redact_fields)
    claim_early_reports(run)
    if not run.subject and subject_of(run):  # a receipt may only now have said whose run it is
        witness(run)
    last = run.verdicts.filter(source=source, sent_apart=True).order_by("created_at").last()
    repeated = last and repeats(report, last)
    if not repeated or (run.verdict_source == source and run.outcome != report.outcome):
        run.verdicts.create(**actor.stamp, **report.said, source=source, sent_apart=True)
        audit.record(actor, "verdict.given", run, outcome=report.outcome, source=source)
    settle(run)


def settle(run: Trajectory) -> None:
    """After a verdict was added, redo what depends on the winning one."""
    before = basis(run)
    choose_verdict_and_credit(run)
    if basis(run) != before or (run.stage == Trajectory.Stage.JUDGE and run.status != Status.DONE):
        redo_lessons(run)


def repeats(report: Report, verdict: Verdict) -> bool:
    return all(value in ("", getattr(verdict, name)) for name, value in report.said.items())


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


def follow_refs(run: Trajectory) -> None:
    """Give the run its copy of each verdict on one of its refs. The copy keeps the time of the report."""
    if not run.refs:
        return
    copied = set(run.verdicts.exclude(ref="").values_list("ref", "created_at"))
    for verdict in Verdict.of(run.bank).filter(trajectory=None, ref__in=run.refs):
        if (verdict.ref, verdict.created_at) not in copied:
            verdict.pk, verdict.trajectory = uuid4(), run
            verdict.save(force_insert=True)
