"""Whose turn it is. A worker goes from bank to bank, one job each, and passes over those that are locked."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from memories.db.locks import is_free
from memories.db.sql import fetch

# A bank that is never free for an instant is tried again after this long.
PASS_OVER_SECONDS = 30
NO_BANK = UUID(int=0)

# For one queue: the first bank that has a job due, and the first such after the last one served.
NEXT_BANK = """
    (WITH due AS NOT MATERIALIZED (
        SELECT {number}, bank_id FROM {table} WHERE {condition} AND status IN ('queued', 'processing')
        AND due_at <= %(now)s AND bank_id <> ALL(%(passed_{number})s::uuid[] || ARRAY({closed}))
    ) (TABLE due ORDER BY bank_id LIMIT 1) UNION ALL
    (SELECT * FROM due WHERE bank_id > %(last)s ORDER BY bank_id LIMIT 1))
"""


class Source(NamedTuple):
    """Where a queue's jobs are, in SQL. It may take in some that cannot start yet."""

    table: str
    condition: str = "true"
    while_restoring: bool = False


class Turn(NamedTuple):
    queue: int
    bank: UUID


@dataclass
class Rota:
    """What a worker remembers from one shift to the next."""

    last: UUID = NO_BANK
    locked: dict[UUID, float] = field(default_factory=dict)

    def next_turn(self, queues: Sequence[Source], idle: Sequence[Turn]) -> Turn | None:
        """Return the next bank with work, and its first queue that has any. `idle` ones are left out."""
        now = time.monotonic()
        self.locked = {bank: end for bank, end in self.locked.items() if now < end and not is_free(bank)}
        passed = defaultdict[int, list[UUID]](list)
        for number, bank in idle:
            passed[number].append(bank)
        params = {f"passed_{number}": [*passed[number], *self.locked] for number in range(len(queues))}
        turns = map(
            Turn._make, fetch(_statement(*queues), {**params, "last": self.last, "now": timezone.now()})
        )
        return min(turns, key=lambda turn: (turn.bank <= self.last, turn.bank, turn.queue), default=None)

    def pass_over(self, bank: UUID) -> None:
        self.locked[bank] = time.monotonic() + PASS_OVER_SECONDS


@cache
def _statement(*queues: Source) -> str:
    """It is kept short, since psycopg parses anything over 4 KB on every call."""
    parts = (
        NEXT_BANK.format(
            number=number, **queue._asdict(), closed="TABLE closed" + " LIMIT 0" * queue.while_restoring
        )
        for number, queue in enumerate(queues)
    )
    closed = "WITH closed AS (SELECT id FROM memories_bank WHERE is_restoring)"
    return " ".join((closed + "UNION ALL".join(parts)).split())
