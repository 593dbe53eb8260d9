"""Leases on work whose state is in Postgres.

A worker claims a due row and renews its lease while it works. If it dies, the lease runs out and the row
is due again. Results are written under `under_lease`, so a worker that lost its lease writes nothing.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

import celery
from django.conf import settings
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from kombu.exceptions import KombuError
from redis import RedisError

from memories.db import rows
from memories.db.locks import writing
from memories.db.sql import fetch
from memories.errors import Busy, Refusal, Unavailable
from memories.models import UNFINISHED, Job, Status

LEASE = timedelta(seconds=settings.LEASE_SECONDS)
OUTAGE_PAUSE = timedelta(seconds=10)
RETRY_PAUSE = timedelta(seconds=5)
# A worker gives up on a bank's lock sooner than a caller does, since other banks wait for the worker.
PATIENCE_SECONDS = 1
MAX_ATTEMPTS = 3
# Higher than MAX_ATTEMPTS: a worker that vanishes was more often restarted than killed by the job.
MAX_CLAIMS = 6

# Celery queues. Whatever may call the LLM has its own, so that a slow model holds up nothing else.
QUICK, SLOW = "quick", "llm"

CLAIM = """
    UPDATE {table} SET status = 'processing', lease = %s, due_at = %s, attempts = attempts + 1
    WHERE id = ({first} FOR NO KEY UPDATE OF {table} SKIP LOCKED) RETURNING *
"""
RENEW = "UPDATE {table} SET due_at = %(end)s WHERE id = %(id)s AND lease = %(lease)s RETURNING 1"

log = logging.getLogger(__name__)
J = TypeVar("J", bound=Job)
_broker_down_until = 0.0


class LeaseLost(Exception):
    """The job was requeued, deleted or taken over while this worker ran it."""


def nudge(queue: str = QUICK) -> None:
    """Wake a worker once this transaction commits. If Redis is down, the sweep does it later."""
    transaction.on_commit(lambda: _send_nudge(queue))


def _send_nudge(queue: str) -> None:
    global _broker_down_until
    if time.monotonic() < _broker_down_until:
        return
    try:
        celery.current_app.send_task("memories.tasks.work", [queue], queue=queue, ignore_result=True)
    except (KombuError, RedisError, OSError):
        # A failed send can take a second, so skip sending for a while.
        _broker_down_until = time.monotonic() + RETRY_PAUSE.total_seconds()


def enqueue(job: Job, **changes: Any) -> None:
    """Start a job afresh, cutting off any worker that has it now."""
    _release(job, status=Status.QUEUED, due_at=timezone.now(), attempts=0, error="", **changes)
    nudge()


def enqueue_all(many: QuerySet[J], **changes: Any) -> int:
    nudge()
    return many.update(
        status=Status.QUEUED, due_at=timezone.now(), attempts=0, error="", lease=None, **changes
    )


def due(jobs: QuerySet[J]) -> QuerySet[J]:
    return jobs.filter(UNFINISHED, due_at__lte=timezone.now())


def explain_wait(jobs: QuerySet[J], reason: str) -> None:
    """Record in due jobs' `error` why they are waiting. They stay due, and keep their order."""
    with transaction.atomic():
        untold = due(jobs).filter(status=Status.QUEUED).exclude(error=reason).order_by()
        free = untold.select_for_update(skip_locked=True, no_key=True, of=["self"])
        jobs.model.objects.filter(pk__in=free.values("pk")).update(error=reason)


def claim(jobs: QuerySet[J]) -> J | None:
    """Lease the first due job that no other worker is claiming."""
    first, params = due(jobs).values("pk")[:1].query.sql_with_params()
    statement = CLAIM.format(table=jobs.model._meta.db_table, first=first)
    return next(
        iter(jobs.model.objects.raw(statement, [uuid.uuid4(), timezone.now() + LEASE, *params])), None
    )


def take(job: Job) -> None:
    """Lease a job whose row is locked, cutting off whoever has it now."""
    rows.update(job, status=Status.PROCESSING, lease=uuid.uuid4(), due_at=timezone.now() + LEASE, attempts=1)


def perform(job: J, stage: Callable[[J], None]) -> None:
    """Run a stage on a claimed job and handle its failures. The stage must call `finish` or `advance`.

    Raises Busy, with the job back in the queue, if its bank stayed locked.
    """
    held = _held(job)  # built first: even a `finish` that fails to commit clears `job.lease`
    if job.attempts > MAX_CLAIMS:
        held.update(status=Status.FAILED, lease=None, error="Its worker ended each time that it ran.")
        return
    try:
        with _heartbeat(job):
            stage(job)
    except LeaseLost:
        pass
    except Busy as busy:
        _postpone(held, str(busy), timedelta(), attempts=F("attempts") - 1)
        raise
    except Unavailable as outage:
        _postpone(held, str(outage), OUTAGE_PAUSE, attempts=F("attempts") - 1)
    except (OperationalError, InterfaceError):
        _hand_back(held)
    except Exception as error:
        if not held.exists():  # the job was deleted or requeued meanwhile, so this is no failure
            return
        expected = isinstance(error, Refusal)
        reason = str(error) if expected else f"Unexpected {type(error).__name__}; see the log."
        log.error("%s %s failed: %s", job._meta.verbose_name, job.pk, error, exc_info=not expected)
        if not held.filter(attempts__gte=MAX_ATTEMPTS).update(status=Status.FAILED, lease=None, error=reason):
            _postpone(held, reason, RETRY_PAUSE)


@contextmanager
def holding(job: Job) -> Iterator[None]:
    """Work on a job outside a worker. If the block fails, the workers go on with it."""
    held = _held(job)
    try:
        with _heartbeat(job):
            yield
    except BaseException:
        with suppress(OperationalError, InterfaceError):
            _postpone(held, "", timedelta())
        raise


@contextmanager
def under_lease(job: Job) -> Iterator[None]:
    """A transaction under the bank's write lock. Raises LeaseLost if this worker has lost the lease."""
    paid_for = settings.LLM and job.bank.settings.use_llm  # giving up may waste an LLM's reply
    with writing(job.bank, wait=None if paid_for else PATIENCE_SECONDS):
        renew(job)
        yield


def renew(job: Job) -> None:
    asked = {"end": timezone.now() + LEASE, "id": job.pk, "lease": job.lease}
    if not fetch(RENEW.format(table=job._meta.db_table), asked):
        raise LeaseLost


def advance(job: Job, **changes: Any) -> None:
    """Put a claimed job back in the queue, for a stage that another worker may do."""
    _release(job, status=Status.QUEUED, due_at=timezone.now(), attempts=0, error="", **changes)


def finish(job: Job, **changes: Any) -> None:
    _release(job, status=Status.DONE, error="", finished_at=timezone.now(), **changes)


def _release(job: Job, **changes: Any) -> None:
    rows.update(job, **changes, lease=None)


def _postpone(held: QuerySet[J], reason: str, pause: timedelta, **changes: Any) -> None:
    held.update(status=Status.QUEUED, lease=None, error=reason, due_at=timezone.now() + pause, **changes)


def _hand_back(held: QuerySet[J]) -> None:
    """Wait up to one lease period for the database, then requeue the job without using up an attempt."""
    ends = time.monotonic() + LEASE.total_seconds()
    while time.monotonic() < ends:
        connection.close()
        with suppress(OperationalError, InterfaceError):
            return _postpone(held, "The database was unavailable.", RETRY_PAUSE, attempts=F("attempts") - 1)
        time.sleep(0.5)
    return None


def _held(job: J) -> QuerySet[J]:
    return type(job).objects.filter(pk=job.pk, status=Status.PROCESSING, lease=job.lease)


@contextmanager
def _heartbeat(job: Job) -> Iterator[None]:
    held, over = _held(job), threading.Event()

    def beat() -> None:
        while not over.wait(LEASE.total_seconds() / 3):
            with suppress(OperationalError, InterfaceError):
                held.update(due_at=timezone.now() + LEASE)
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        over.set()
