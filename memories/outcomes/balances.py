"""Storing memories' running totals. Only the tasks that changed, or fell under the cap, are read."""

from collections.abc import Mapping
from uuid import UUID, uuid5

from django.utils import timezone

from memories.db.sql import as_json, fetch
from memories.rules.confidence import Figures, Sums, Totals, added, cap_at, figures_from, share_of

# By memory and task.
Changes = Mapping[UUID, Mapping[str, Sums]]

BALANCES = """
    SELECT m.id, cap, totals FROM memories_memory m
    LEFT JOIN LATERAL (SELECT * FROM memories_balance WHERE memory_id = m.id LIMIT 1) held ON true
    WHERE m.id = ANY(%(memories)s::uuid[])
"""
TASKS = f"""
    SELECT id, memory_id, {", ".join(Sums._fields)} FROM (
        SELECT * FROM memories_taskbalance WHERE id = ANY(%(tasks)s::uuid[])
        UNION
        SELECT freed.* FROM unnest(%(memories)s::uuid[], %(caps)s::float8[]) held(memory, cap), LATERAL (
            SELECT * FROM memories_taskbalance WHERE memory_id = memory AND weight > cap AND weight <= %(cap)s
            OFFSET 0
        ) freed
    ) found
"""
STORE = f"""
    WITH changed AS (
        SELECT * FROM jsonb_populate_recordset(NULL::memories_taskbalance, %(tasks)s)
    ), emptied AS (
        DELETE FROM memories_taskbalance WHERE id = ANY(ARRAY(SELECT id FROM changed WHERE runs = 0))
    ), kept AS (
        INSERT INTO memories_taskbalance SELECT * FROM changed WHERE runs > 0
        ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in Sums._fields)}
    )
    INSERT INTO memories_balance SELECT * FROM jsonb_populate_recordset(NULL::memories_balance, %(balances)s)
    ON CONFLICT (memory_id) DO UPDATE SET cap = excluded.cap, totals = excluded.totals RETURNING 1
"""


def book(changes: Changes) -> dict[UUID, Figures]:
    """Add the changes, and return the memories' figures as of now. Memories that are gone are left out."""
    now, held = cap_at(timezone.now()), fetch(BALANCES, {"memories": list(changes)})
    caps = {memory: cap or now for memory, cap, _ in held}
    totals = {memory: Totals(*numbers or ()) for memory, _, numbers in held}
    cap = max([now, *caps.values()])  # another machine's clock may be ahead
    moved = {(uuid5(memory, task), memory): sums for memory in caps for task, sums in changes[memory].items()}
    asked = {"tasks": [row for row, _ in moved], "memories": list(caps), "caps": list(caps.values())}
    stored = {(row, memory): Sums(*sums) for row, memory, *sums in fetch(TASKS, {**asked, "cap": cap})}
    tasks = []
    for row, memory in stored.keys() | moved.keys():
        before = stored.get((row, memory), Sums())
        after = added(before, moved.get((row, memory), Sums()), Sums())
        after = after if after.runs else Sums()
        totals[memory] = added(totals[memory], share_of(after, cap), share_of(before, caps[memory]))
        if after != before:
            tasks.append({"id": row, "memory_id": memory, **after._asdict()})
    balances = [{"memory_id": memory, "cap": cap, "totals": numbers} for memory, numbers in totals.items()]
    fetch(STORE, {"tasks": as_json(tasks), "balances": as_json(balances)})
    return {memory: figures_from(numbers, cap) for memory, numbers in totals.items()}
