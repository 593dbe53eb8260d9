"""Storing receipts, and finding what a conversation was already shown."""

import uuid
from datetime import datetime
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS

from memories.access.actors import Actor
from memories.db.sql import columns, fetch
from memories.models import Bank, Memory
from memories.schemas.inputs import Query

SERVED = f"SELECT {columns(Memory, 'm')} FROM memories_memory m WHERE m.id = ANY(%(lessons)s::uuid[])"
RECEIPT = """
    INSERT INTO memories_retrieval (
        id, bank_id, created_at, author, key_id, query, trigger, domain, agent, task_id, external_id,
        subject, memory_ids, arm, experiment, outcome, reported
    ) VALUES (
        %(id)s, %(bank)s, %(now)s, %(author)s, %(key)s, %(query)s, %(trigger)s, %(domain)s, %(agent)s,
        %(task_id)s, %(external_id)s, %(subject)s, %(shown)s::uuid[], %(arm)s, %(experiment)s, '', false
    )
"""
SHOWN = """
    SELECT memory_ids FROM memories_retrieval
    WHERE bank_id = %(bank)s AND external_id = %(external_id)s AND external_id <> '' ORDER BY created_at
"""


def leave_receipt(
    actor: Actor,
    query: Query,
    text: str,
    lessons: list[UUID],
    examples: list[UUID],
    *,
    arm: str,
    now: datetime,
) -> tuple[UUID | None, dict[UUID, Memory]]:
    """Commit a receipt, unless previewing. Return its id and the lessons' rows, in one round trip."""
    if query.preview:
        return None, _memories(SERVED, {"lessons": lessons})
    params = {
        **{name: getattr(query, name) for name in ("trigger", "domain", "agent", "task_id", "external_id")},
        "id": (receipt_id := uuid.uuid4()),
        "bank": actor.bank.id,
        "now": now,
        "author": actor.name,
        "key": actor.key.id if actor.key else None,
        "query": text,
        "subject": actor.bank.hash_subject(query.subject_id),
        "lessons": lessons,
        "shown": lessons + examples,
        "arm": str(arm),
        "experiment": actor.bank.experiment,
    }
    return receipt_id, _memories(f"WITH receipt AS ({RECEIPT}) {SERVED}", params)


def already_shown(bank: Bank, external_id: str) -> list[UUID]:
    """Return the ids in the order in which they were first shown."""
    rows = fetch(SHOWN, {"bank": bank.id, "external_id": external_id}) if external_id else []
    return list(dict.fromkeys(memory_id for (shown,) in rows for memory_id in shown))


def _memories(statement: str, params: dict[str, object]) -> dict[UUID, Memory]:
    memories = (Memory.from_db(DEFAULT_DB_ALIAS, (), row) for row in fetch(statement, params))
    return {memory.id: memory for memory in memories}
