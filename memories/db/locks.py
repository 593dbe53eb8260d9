"""One writer at a time in a bank."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from memories.models import Bank


@contextmanager
def writing(bank: Bank, *, hold_intake: bool = False) -> Iterator[None]:
    """A transaction that holds the bank's write lock. It may be nested. Retrieval does not take the lock.

    The whole bank is locked because one report can reach any memory through merges and links.
    Keep the block short, and call no model inside it.

    `hold_intake` also blocks `storing_run`. Use it to change rows that a new run claims, such as receipts.
    """
    with transaction.atomic():
        _lock("pg_advisory_xact_lock", _key(bank))
        if hold_intake:
            _lock("pg_advisory_xact_lock", ~_key(bank))
        yield


@contextmanager
def storing_run(bank: Bank) -> Iterator[None]:
    """A transaction for storing a new run. It changes no memory, so only `hold_intake` blocks it."""
    with transaction.atomic():
        _lock("pg_advisory_xact_lock_shared", ~_key(bank))
        yield


def _key(bank: Bank) -> int:
    return bank.pk.int >> 65


def _lock(function: str, key: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [key])
