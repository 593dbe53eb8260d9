"""Each task's success rate in an experiment, which lift is made of. Change receipts while `writing`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import Count, FloatField, Min, Q, QuerySet
from django.db.models.functions import Cast, Collate

from memories.models import Result, Retrieval, TaskMean
from memories.models.evidence import DECIDED_IN_LIFT


def task_means(receipts: QuerySet[Retrieval]) -> QuerySet[Any]:
    """A run counts once however many receipts it has, and a task under the first of its domains."""
    won = Count("trial", distinct=True, filter=Q(outcome=Result.SUCCESS))
    tasks = receipts.filter(DECIDED_IN_LIFT).order_by().values("bank_id", "experiment", "task_hash", "arm")
    return tasks.annotate(
        first_domain=Min(Collate("domain", "C")), mean=Cast(won, FloatField()) / Count("trial", distinct=True)
    )


def store_means(receipts: QuerySet[Retrieval]) -> None:
    """For tasks that have no stored mean, given all their receipts."""
    TaskMean.objects.bulk_create((TaskMean(**task) for task in task_means(receipts)), batch_size=1000)


@contextmanager
def changing(receipts: Iterable[Retrieval]) -> Iterator[None]:
    """Wrap whatever gives these receipts an outcome, takes it away or deletes them."""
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
