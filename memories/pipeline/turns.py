"""Whose turn it is. A worker goes from bank to bank, one job each, and passes over those that are locked."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from memories.db.locks import is_free
from memories.db.sql import fetch

# A bank that is never free for an instant is tried again after this long.
PASS_OVER_SECONDS = 30
NO_BANK = UUID(int=0)

# For one queue: the first bank after the last one served that has a job due, or else the first of all.
NEXT_BANK = """
    SELECT {number}, bank_id FROM (
        (SELECT bank_id FROM {due} AND bank_id > %(last)s ORDER BY bank_id LIMIT 1) UNION ALL
        (SELECT bank_id FROM {due} ORDER BY bank_id LIMIT 1) LIMIT 1
    ) found
"""
DUE = """
    {table} WHERE {condition} AND status IN ('queued', 'processing') AND due_at <= %(now)s
        AND bank_id <> ALL(%(passed_{number})s::uuid[])
        AND ({while_restoring} OR bank_id <> ALL(ARRAY(SELECT id FROM memories_bank WHERE is_restoring)))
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
        statement = " UNION ALL ".join(
            NEXT_BANK.format(number=number, due=DUE.format(number=number, **queue._asdict()))
            for number, queue in enumerate(queues)
        )
        params = {f"passed_{number}": [*passed[number], *self.locked] for number in range(len(queues))}
        turns = map(Turn._make, fetch(statement, {**params, "last": self.last, "now": timezone.now()}))
        return min(turns, key=lambda turn: (turn.bank <= self.last, turn.bank, turn.queue), default=None)

    def pass_over(self, bank: UUID) -> None:
        self.locked[bank] = time.monotonic() + PASS_OVER_SECONDS
