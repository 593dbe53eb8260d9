"""Labelling undecided runs, undoing a label, and correcting a verdict."""

from uuid import UUID

from django.db.models import QuerySet

from memories.access import audit
from memories.access.actors import Actor
from memories.db import jobs
from memories.db.locks import writing
from memories.errors import Conflict
from memories.models import Judge, Trajectory, Verdict
from memories.runs.verdicts import add_verdict, choose_verdict_and_credit, redo_lessons, repeats
from memories.schemas.inputs import Report


def label_run(actor: Actor, run_id: UUID, report: Report) -> Verdict:
    """Add a human verdict. Raise Conflict if the caller or a person has already decided the run."""
    with writing(actor.bank):
        run = Trajectory.of(actor.bank).find(run_id)
        if run.labelled:
            holding = run.verdicts.filter(source=run.verdict_source).latest("created_at")
            raise Conflict(f"{holding.author or 'Someone'} has already judged this run a {run.outcome}.")
        add_verdict(actor, run, report, Judge.HUMAN)
        return _human_verdicts(run).latest("created_at")


def unlabel_run(actor: Actor, run_id: UUID, label_id: UUID | None) -> None:
    """Delete a label. The previous verdict applies again, and lessons and credits are redone.

    Without `label_id`, the label is the run's first human verdict, since any later one is a correction.
    """
    with writing(actor.bank):
        run = Trajectory.of(actor.bank).find(run_id)
        verdicts = list(_human_verdicts(run))
        if not verdicts:
            raise Conflict("Your label has been undone already.")
        label = verdicts[-1]
        if label.id != (label_id or verdicts[0].id) or label.author != actor.name:
            raise Conflict(
                f"Your label is no longer the one that holds on this run: {label.author} has since "
                f"judged it a {label.outcome}. Nothing was undone."
            )
        audit.record(actor, "verdict.withdrawn", run, outcome=label.outcome)
        label.delete()
        choose_verdict_and_credit(run)
        redo_lessons(run)
        if not run.outcome:
            jobs.enqueue(run, stage=Trajectory.Stage.SCREEN)


def standing_label(actor: Actor, label_id: UUID) -> Verdict | None:
    """Return the label if it is the actor's and no person has judged its run since."""
    own = Verdict.of(actor.bank).filter(id=label_id, author=actor.name, source=Judge.HUMAN)
    label = own.select_related("trajectory").first()
    return label if label and label.trajectory and label == _human_verdicts(label.trajectory).last() else None


def correct_run(actor: Actor, run_id: UUID, report: Report, *, seen: str | None) -> None:
    """Replace a run's verdict. `seen` is the run's `version` when the actor opened it.

    Raises Conflict if a person has given a different verdict since.
    """
    with writing(actor.bank):
        run = Trajectory.of(actor.bank).find(run_id)
        last = _human_verdicts(run).last()
        if last and seen not in (None, version(run)):
            report = report.redacted(actor.bank.settings.redact_fields)
            if not repeats(report, last):
                raise Conflict(f"{last.author} judged this run a {last.outcome} after you opened it.")
        add_verdict(actor, run, report, Judge.HUMAN)


def version(run: Trajectory) -> str:
    """Return the id of the run's latest human verdict, or ""."""
    last = _human_verdicts(run).last() if run.verdict_source == Judge.HUMAN else None
    return str(last.id) if last else ""


def _human_verdicts(run: Trajectory) -> QuerySet[Verdict]:
    return run.verdicts.filter(source=Judge.HUMAN).order_by("created_at")
