"""Each task's success rate in an experiment, used to compute lift. Changes need the bank's write lock."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Count, FloatField, Min, Q, QuerySet
from django.db.models.functions import Cast, Collate

from memories.models import Result, Retrieval, TaskMean
from memories.models.evidence import DECIDED_IN_LIFT


def task_means(receipts: QuerySet[Retrieval]) -> QuerySet[Any]:
    """Each task's success rate. A run counts once, and a task goes under its alphabetically first domain."""
    won = Count("trial", distinct=True, filter=Q(outcome=Result.SUCCESS))
    tasks = receipts.filter(DECIDED_IN_LIFT).order_by().values("bank_id", "experiment", "task_hash", "arm")
    return tasks.annotate(
        first_domain=Min(Collate("domain", "C")), mean=Cast(won, FloatField()) / Count("trial", distinct=True)
    )


def store_means(receipts: QuerySet[Retrieval]) -> None:
    """Store the means of tasks that have none yet. Pass all of those tasks' receipts."""
    TaskMean.objects.bulk_create((TaskMean(**task) for task in task_means(receipts)), batch_size=1000)


@contextmanager
def changing(receipts: Iterable[Retrieval]) -> Iterator[None]:
    """Recompute task means after a block that changes these receipts' outcomes or deletes them."""
    assigned = [receipt for receipt in receipts if receipt.arm]
    yield
    if assigned:
        tasks = Q(
            bank_id=assigned[0].bank_id,
            experiment__in={receipt.experiment for receipt in assigned},
            task_hash__in={receipt.task_hash for receipt in assigned},
        )
        TaskMean.objects.filter(tasks).delete()
        store_means(Retrieval.objects.filter(tasks))
