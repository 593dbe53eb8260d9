"""Withdrawing an API key's reports on others' runs and receipts. Needs the bank's write lock."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from memories.lessons.removal import purge
from memories.lessons.sources import withdraw
from memories.lessons.status import UNSUPPORTED
from memories.models import ApiKey, Event, Judge, Memory, Retrieval, Trajectory, Verdict
from memories.outcomes.credit import credit_receipts
from memories.privacy.receipts import forget_outcome
from memories.rules.lessons import from_feedback
from memories.rules.text import digest
from memories.runs.verdicts import basis, choose_verdict_and_credit, redo_lessons


def withdraw_verdicts(key: ApiKey, some: QuerySet[Verdict]) -> int:
    """Delete and count these verdicts, and the key's others on their runs. Those follow their next-best."""
    ids, run_ids = zip(*some.values_list("id", "trajectory"), strict=True)
    verdicts = Verdict.objects.filter(Q(id__in=ids) | Q(trajectory__in=run_ids), key=key)
    waited_for = list(verdicts.filter(trajectory=None, ref="").values_list("external_id", flat=True))
    runs = list(Trajectory.objects.filter(id__in=run_ids))
    said = list(verdicts.exclude(trajectory=None))
    count, _ = verdicts.delete()
    forget_outcome(Retrieval.of(key.bank).filter(trajectory=None, external_id__in=waited_for))
    for run in runs:
        before = basis(run)
        choose_verdict_and_credit(run)
        changed = basis(run) != before
        for verdict in said:
            if verdict.trajectory_id == run.id:
                _unlearn(run, verdict, changed=changed)
        if changed:
            redo_lessons(run)
    return count


def _unlearn(run: Trajectory, verdict: Verdict, *, changed: bool) -> None:
    """Delete the lessons that the verdict taught, even served ones (a corrected verdict retires those)."""
    drawn = Q(memory__origin=Memory.Origin.LLM, created_at__gte=verdict.created_at) if changed else Q(pk=None)
    if verdict.feedback != run.feedback and (guardrail := from_feedback(verdict.feedback, run.task)):
        drawn |= Q(memory__digest=digest(guardrail.title, guardrail.content, guardrail.context))
    taught = set(run.sources.filter(drawn).values_list("memory", flat=True))
    withdraw(run.sources.filter(drawn))
    purge(Memory.objects.filter(id__in=taught, source_count=0, retired_reason=UNSUPPORTED))


def release_from(run: Trajectory, key: ApiKey) -> None:
    """Detach other keys' receipts and reports from a run that is to be deleted, as if it never arrived."""
    receipts = list(run.retrievals.exclude(key=key).order_by("created_at"))
    released = Retrieval.objects.filter(id__in=[receipt.id for receipt in receipts])
    forget_outcome(released)
    released.update(trajectory=None)
    if not run.external_id:
        return
    reports = run.verdicts.filter(source=Judge.REPORTED, sent_apart=True, ref="").exclude(key=key)
    if report := reports.order_by("created_at").last():
        Verdict.objects.filter(id=report.id).update(trajectory=None, external_id=run.external_id)
        if conversation := [receipt for receipt in receipts if receipt.external_id == run.external_id]:
            credit_receipts(conversation, report.outcome)
    Trajectory.objects.filter(id=run.id).update(external_id="")


def withdraw_from_receipts(key: ApiKey, receipt_ids: Collection[UUID]) -> None:
    """Undo the key's reports on receipts that had no run. Only the audit log says who made them."""
    reports = Event.of(key.bank).filter(action="receipt.reported").order_by("created_at")
    for receipt in Retrieval.of(key.bank).filter(id__in=receipt_ids):
        said = list(reports.filter(target_id=receipt.id))
        if said[-1].key_id != key.id:
            continue
        if receipt.trajectory:
            # The report became the run's first verdict, under the name of the receipt's author.
            verdicts = receipt.trajectory.verdicts.filter(source=Judge.REPORTED)
            first = verdicts.order_by("created_at").first()
            if first and first.sent_apart and first.key_id == receipt.key_id:
                verdicts.filter(id=first.id, outcome=said[-1].details["outcome"]).update(key=key)
        elif others := [event for event in said if event.key_id != key.id]:
            credit_receipts([receipt], others[-1].details["outcome"])
        else:
            forget_outcome(Retrieval.objects.filter(id=receipt.id))
