"""Deleting receipts and outcomes, and recomputing the figures. Needs the bank's write lock."""

from django.db.models import QuerySet

from memories.lessons.source_tasks import tally_errors
from memories.models import Outcome, Retrieval, Trajectory
from memories.models.evidence import IN_LIFT
from memories.outcomes.credit import credit_run, delete_outcomes, mark_aided
from memories.outcomes.task_means import changing


def delete_receipts(receipts: QuerySet[Retrieval]) -> None:
    """Delete receipts, and credit their runs again from the receipts that remain."""
    runs = list(Trajectory.objects.filter(id__in=receipts.values("trajectory")))
    delete_outcomes(Outcome.objects.filter(retrieval__in=receipts))
    with changing(receipts.filter(IN_LIFT)):
        receipts.delete()
    for run in runs:
        mark_aided(run)
        credit_run(run)
        if run.source_task_id:
            tally_errors(run.source_task_id)


def forget_outcome(receipts: QuerySet[Retrieval]) -> None:
    delete_outcomes(Outcome.objects.filter(retrieval__in=receipts))
    with changing(receipts.filter(IN_LIFT)):
        receipts.update(outcome="", reported=False)
