"""Celery tasks. None takes an id: a message only wakes a worker, which finds its jobs in Postgres."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from celery import shared_task
from django.db import InterfaceError, OperationalError

from memories.access import submissions
from memories.db import jobs, tallies
from memories.errors import Busy
from memories.lessons.schedule import request_daily_consolidations
from memories.models import Bank
from memories.pipeline import workers
from memories.privacy.retention import apply_retention
from memories.runs.continuations import join_quiet

SHIFT_SECONDS = 1.5
MOST_WORKERS_TO_WAKE = 32

log = logging.getLogger(__name__)


@contextmanager
def _outlasting_outages() -> Iterator[None]:
    """Log a database outage without a traceback. The next sweep picks up the unfinished work."""
    try:
        yield
    except (OperationalError, InterfaceError) as error:
        log.warning("The database is out of reach: %s", error)


@shared_task
@_outlasting_outages()
def work(queue: str = jobs.QUICK) -> None:
    """Do due jobs briefly, then queue a new message so that other Celery tasks get a turn."""
    if done := workers.work(seconds=SHIFT_SECONDS, queue=queue):
        jobs.nudge(queue)
    if queue == jobs.QUICK:
        # The wake-up may have been for an LLM job, and each job done here may have queued one.
        _wake(jobs.SLOW, most=max(done, 1))


@shared_task
@_outlasting_outages()
def sweep() -> None:
    """Wake workers for jobs whose wake-up was lost, whose pause is over or whose worker died, and tidy."""
    for queue in (jobs.QUICK, jobs.SLOW):
        _wake(queue, most=MOST_WORKERS_TO_WAKE)
    tallies.fold()
    join_quiet()


@shared_task
@_outlasting_outages()
def daily() -> None:
    """Apply retention, queue due daily consolidations and forget old forms. Runs hourly.

    Retention is not left to consolidation, which may have to wait for the LLM.
    """
    for bank in Bank.objects.filter(overrides__has_key="retention", is_restoring=False):
        with suppress(Busy):  # until the next hour
            apply_retention(bank)
    request_daily_consolidations()
    submissions.forget_old()


def _wake(queue: str, *, most: int) -> None:
    for _ in range(workers.count_due(most, queue)):
        jobs.nudge(queue)
