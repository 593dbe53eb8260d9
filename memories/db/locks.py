"""One writer at a time in a bank."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

from memories.models import Bank


@contextmanager
def writing(bank: Bank, *, hold_intake: bool = False) -> Iterator[None]:
    """A transaction that no other change to this bank overlaps, bar `taking_in`. It may be nested.

    One report can move figures through merges and links to memories that nobody named, so there is no
    set of rows to lock beforehand. Keep these short and call no model inside. Retrieval never waits here.

    `hold_intake` keeps new runs out too. It is for changes to the rows that a new run takes over.
    """
    with transaction.atomic():
        _lock("pg_advisory_xact_lock", _key(bank))
        if hold_intake:
            _lock("pg_advisory_xact_lock", ~_key(bank))
        yield


@contextmanager
def taking_in(bank: Bank) -> Iterator[None]:
    """A transaction that stores a new run. That touches no memory, so it overlaps others and `writing`."""
    with transaction.atomic():
        _lock("pg_advisory_xact_lock_shared", ~_key(bank))
        yield


def _key(bank: Bank) -> int:
    return bank.pk.int >> 65


def _lock(function: str, key: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [key])
