"""Turning verdicts into outcomes for the memories that were shown. Needs the bank's write lock."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from django.db.models import QuerySet

from memories.db import rows
from memories.db.locks import require_lock
from memories.db.sql import fetch
from memories.models import Memory, Outcome, Result, Retrieval, Trajectory
from memories.outcomes.baselines import receipt_baseline
from memories.outcomes.figures import refiguring
from memories.outcomes.judges import weight_of
from memories.outcomes.task_means import changing

MARK_AIDED = """
    UPDATE memories_trajectory SET aided = NOT aided WHERE id = %(run)s AND aided <> EXISTS (
        SELECT FROM memories_retrieval WHERE trajectory_id = %(run)s AND memory_ids <> '{}'
    ) RETURNING id
"""


def trial_name(external_id: str, row_id: object) -> str:
    """Name a run by the caller's id if there is one, so that it counts once however it is reported."""
    return f"external:{external_id}" if external_id else f"row:{row_id}"


def task_name(task_id: str, trial: str) -> str:
    return f"task:{task_id}" if task_id else trial


def mark_aided(run: Trajectory) -> None:
    """Record whether the run was shown any memory. Call it when a run gains or loses receipts."""
    fetch(MARK_AIDED, {"run": run.id})


def credit_run(run: Trajectory) -> None:
    """Make the run's credits agree with its present verdict and receipts. Safe to repeat."""
    require_lock(run.bank_id)
    receipts = rows.of_run(Retrieval, run)
    if not receipts:
        return
    with changing(receipts):
        run.retrievals.update(outcome=run.outcome if run.decided or run.aborted else "", reported=False)
    trial = trial_name(run.external_id, run.id)
    task_id = run.task_id or next((receipt.task_id for receipt in receipts if receipt.task_id), "")
    _credit(
        receipts if run.decided else [],
        replacing=Outcome.objects.filter(retrieval__in=receipts),
        trial=trial,
        trajectory=run,
        task=f"matts:{run.matts_id}" if run.matts_id and not task_id else task_name(task_id, trial),
        success=run.outcome == Result.SUCCESS,
        verdict_confidence=weight_of(run),
    )


def credit_receipts(receipts: Sequence[Retrieval], outcome: str) -> None:
    """Credit one conversation's receipts, which have no run yet."""
    first = receipts[0]
    with changing(receipts):
        Retrieval.objects.filter(id__in=[receipt.id for receipt in receipts]).update(
            outcome=outcome, reported=True
        )
    trial = trial_name(first.external_id, first.id)
    _credit(
        receipts,
        replacing=Outcome.objects.filter(retrieval__in=receipts),
        trial=trial,
        trajectory=None,
        task=task_name(first.task_id, trial),
        success=outcome == Result.SUCCESS,
    )


def delete_outcomes(outcomes: QuerySet[Outcome]) -> int:
    if not (found := list(outcomes.values_list("bank", "trial"))):
        return 0
    with refiguring(found[0][0], (trial for _, trial in found)):
        return outcomes.delete()[0]


def _credit(
    receipts: Sequence[Retrieval], *, replacing: QuerySet[Outcome], trial: str, **shared: Any
) -> None:
    """Replace the shown memories' outcomes and recompute their figures, unless nothing would change."""
    first_shown = {memory_id: receipt for receipt in reversed(receipts) for memory_id in receipt.memory_ids}
    present = set(Memory.objects.filter(id__in=first_shown).values_list("id", flat=True))
    earlier = list(replacing | Outcome.objects.filter(memory__in=present, trial=trial))
    outcomes = [
        Outcome(
            bank_id=receipt.bank_id,
            author=receipt.author,
            key_id=receipt.key_id,
            memory_id=memory_id,
            retrieval=receipt,
            trial=trial,
            baseline=_baseline(receipt),
            occurred_at=receipt.created_at,
            **shared,
        )
        for memory_id, receipt in first_shown.items()
        if memory_id in present
    ]
    if set(map(_substance, earlier)) != set(map(_substance, outcomes)):
        changed = [*earlier, *outcomes]
        with refiguring(changed[0].bank_id, (outcome.trial for outcome in changed)):
            Outcome.objects.filter(id__in=[outcome.id for outcome in earlier]).delete()
            Outcome.objects.bulk_create(outcomes)


def _baseline(receipt: Retrieval) -> float:
    """Return the receipt's baseline. It is stored on first use, to survive the run being judged again."""
    if receipt.baseline is None:
        receipt.baseline = receipt_baseline(receipt)
        receipt.save(update_fields=["baseline"])
    return receipt.baseline


_substance = attrgetter(
    "memory_id", "retrieval_id", "trajectory_id", "trial", "task", "success", "verdict_confidence", "baseline"
)
