"""One writer at a time in a bank. Nobody waits long for their turn, and nothing slow runs during it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

from django.conf import settings
from django.db import OperationalError, transaction
from psycopg.errors import LockNotAvailable

from memories.db.sql import fetch
from memories.errors import Busy
from memories.models import Bank

# The timeout holds for the rest of the transaction, so also for the rows that it goes on to lock.
LOCK = "SELECT set_config('lock_timeout', %(wait)s, true), {function}(%(key)s)::text"

_held: ContextVar[frozenset[int]] = ContextVar("held", default=frozenset())


@contextmanager
def writing(bank: Bank, *, hold_intake: bool = False, wait: float | None = None) -> Iterator[None]:
    """A transaction that holds the bank's write lock. It may be nested. Retrieval does not take the lock.

    The whole bank is locked because one report can reach any memory through merges and links.
    Raises Busy after `wait` seconds, or the setting's.

    `hold_intake` also blocks `storing_run`. Use it to change rows that a new run claims, such as receipts.
    """
    keys = [_key(bank.pk), ~_key(bank.pk)] if hold_intake else [_key(bank.pk)]
    with _transaction():
        for key in keys:
            if key not in _held.get():
                _lock("pg_advisory_xact_lock", key, wait)
        outer = _held.set(_held.get().union(keys))
        try:
            yield
        finally:
            _held.reset(outer)


@contextmanager
def storing_run(bank: Bank) -> Iterator[None]:
    """A transaction for storing a new run. It changes no memory, so only `hold_intake` blocks it."""
    with _transaction():
        _lock("pg_advisory_xact_lock_shared", ~_key(bank.pk))
        yield


def is_writing() -> bool:
    return bool(_held.get())


def require_lock(bank_id: UUID | None = None) -> None:
    """Fail unless this thread holds the bank's write lock, or some bank's if none is named."""
    if not (_key(bank_id) in _held.get() if bank_id else is_writing()):
        raise RuntimeError("This needs the bank's write lock: call it inside `writing`.")


def require_no_lock() -> None:
    if is_writing():
        raise RuntimeError("This is too slow to do under a bank's write lock: do it before `writing`.")


def is_free(bank_id: UUID) -> bool:
    """Whether nobody is writing in the bank. Call it outside a transaction, or it takes the lock."""
    return bool(fetch("SELECT pg_try_advisory_xact_lock(%(key)s)", {"key": _key(bank_id)})[0][0])


@contextmanager
def _transaction() -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            raise Busy from None
        raise


def _key(bank_id: UUID) -> int:
    return bank_id.int >> 65


def _lock(function: str, key: int, wait: float | None = None) -> None:
    fetch(LOCK.format(function=function), {"key": key, "wait": f"{wait or settings.LOCK_SECONDS}s"})
