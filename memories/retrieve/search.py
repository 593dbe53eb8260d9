"""The one statement behind a retrieval. It nominates memories, and brings what is needed to rank them."""

from collections.abc import Collection
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from memories.db.sql import Half, fetch
from memories.embedding.nearest import Among, Target, literal, searches
from memories.rules import relevance

NEAR_TASKS, LEADING_TASKS = 16, 4
# A term that more of the bank's memories have says little, and would be slow to follow.
RARE = 8

# Throughout, a LATERAL with a LIMIT is a lookup by index, whatever the planner believes of a table's size.

# The lessons of the tasks that are most like the query.
TAUGHT = """
    SELECT o.id, (array_agg(t.id::text ORDER BY t.cosine DESC))[1] AS task
    FROM (SELECT * FROM near_tasks WHERE cosine >= %(floor)s ORDER BY cosine DESC LIMIT {leading}) t,
    LATERAL (
        SELECT DISTINCT memory_id FROM (
            SELECT memory_id FROM memories_source WHERE source_task_id = t.id AND NOT withdrawn
            ORDER BY created_at DESC LIMIT 60
        ) latest
    ) s,
    LATERAL (
        SELECT id FROM memories_memory o
        WHERE id = (SELECT coalesce(merged_into_id, id) FROM memories_memory WHERE id = s.memory_id)
            AND error = '' AND {where}
        LIMIT 1
    ) o
    GROUP BY o.id ORDER BY max(t.cosine) DESC LIMIT {limit} / 2
"""
# The errors that runs on such tasks often meet or are warned of, each with its nearest task's cosine.
LIKELY = """
    WITH weighed AS (
        SELECT t.*, cosine, ((cosine - %(floor)s) / greatest(1 - %(floor)s, 1e-6)) ^ 2 AS weight
        FROM near_tasks near,
        LATERAL (SELECT runs, errors, warned FROM memories_sourcetask WHERE id = near.id LIMIT 1) t
        WHERE cosine > %(floor)s AND %(before_task)s
    )
    SELECT signature, max(cosine) AS cosine FROM weighed,
    LATERAL (SELECT * FROM jsonb_each(errors) UNION ALL SELECT * FROM jsonb_each(warned)) met(signature, runs)
    GROUP BY signature
    HAVING sum(weight * met.runs::float8) >= {share} * ({prior} + (SELECT sum(weight * runs) FROM weighed))
"""
# The memories that have one of the query's rare terms.
NAMED = """
    SELECT id, array_agg(term) AS terms FROM unnest(%(terms)s::text[]) term,
    LATERAL (
        SELECT array(
            SELECT memory_id FROM memories_term
            WHERE bank_id = %(bank)s AND text = term COLLATE "C" LIMIT {rare} + 1
        ) AS ids
    ) holders, unnest(ids) id
    WHERE cardinality(ids) <= {rare} GROUP BY id ORDER BY count(*) DESC LIMIT {limit} / 2
"""
# The pinned memories that are most like the query, however many others are nearer.
PINNED = """
    SELECT o.id FROM memories_memory o,
    LATERAL (SELECT embedding FROM memories_memoryvector WHERE owner_id = o.id AND model = {model} LIMIT 1) v
    WHERE o.pinned AND {where} ORDER BY v.embedding <#> %(vector)s::halfvec LIMIT {limit} / 4
"""
# Each gives a memory's id, the task that nominated it and its rare terms. Starting a part of a statement
# takes time even if it finds nothing, so OPTIONAL is left out for a query with none of its leads.
NOMINATED = f"""
    SELECT id, NULL AS task, NULL::text[] AS terms FROM near
    UNION ALL SELECT id, task, NULL FROM ({TAUGHT}) taught
    UNION ALL SELECT id, NULL, NULL FROM ({PINNED}) pinned
    UNION ALL SELECT m.id, NULL, NULL FROM likely, LATERAL (
        SELECT id FROM memories_memory
        WHERE bank_id = %(bank)s AND signature = likely.signature AND signature <> '' LIMIT 100
    ) m
"""
OPTIONAL = f"""
    UNION ALL SELECT id, NULL, terms FROM ({NAMED}) named
    UNION ALL SELECT unnest(%(given)s::uuid[]), NULL, NULL
    UNION ALL SELECT id, NULL, NULL FROM memories_memory
    WHERE bank_id = %(bank)s AND error = %(error)s AND error <> ''
"""
# Of the task that nominated a memory and its first few others, the one that is most like the query.
ORIGIN = """
    SELECT s.id, -(t.embedding <#> %(vector)s::halfvec) AS cosine,
        -(t.embedding <#> o.embedding) AS with_lesson
    FROM (
        (SELECT source_task_id AS id FROM memories_source WHERE memory_id = n.id AND NOT withdrawn LIMIT 3)
        UNION ALL SELECT n.task::uuid WHERE n.task IS NOT NULL
    ) s,
    LATERAL (SELECT embedding FROM memories_taskvector WHERE owner_id = s.id AND model = {model} LIMIT 1) t
    ORDER BY cosine DESC LIMIT 1
"""
SEARCH = f"""
    WITH near AS ({{near}}), near_tasks AS ({{near_tasks}}), likely AS ({LIKELY})
    SELECT o.id, o.kind, o.title, o.content, o.context, o.evidence, o.domain, o.error, o.pinned,
        o.confidence, o.supported_at, halfvec_send(o.embedding), -(o.embedding <#> %(vector)s::halfvec),
        origin.id::text, origin.cosine, origin.with_lesson,
        (SELECT cosine FROM likely WHERE signature = o.signature), n.terms,
        (SELECT true FROM memories_contradiction WHERE a_id = o.id AND status = 'open' LIMIT 1)
            OR (SELECT true FROM memories_contradiction WHERE b_id = o.id AND status = 'open' LIMIT 1),
        (SELECT count(*) FROM near), (SELECT count(*) FROM near_tasks)
    FROM (SELECT id, max(task) AS task, max(terms) AS terms FROM ({{nominated}}) nominated GROUP BY id) n
    CROSS JOIN LATERAL (
        SELECT o.*, v.embedding FROM memories_memory o,
        LATERAL (
            SELECT embedding FROM memories_memoryvector WHERE owner_id = n.id AND model = {{model}} LIMIT 1
        ) v
        WHERE o.id = n.id AND {{where}} LIMIT 1
    ) o
    LEFT JOIN LATERAL ({ORIGIN}) origin ON true
"""


class Found(NamedTuple):
    """As much of a nominated memory as ranking needs."""

    id: UUID
    kind: str
    title: str
    content: str
    context: str
    evidence: str
    domain: str
    error: str
    pinned: bool
    confidence: float
    supported_at: datetime
    packed_vector: bytes
    cosine: float
    task: str | None
    task_cosine: float | None
    cosine_with_task: float | None
    likely_at: float | None
    """If its error is likely on tasks like the query, the cosine of the nearest one that met it."""
    rare_terms: list[str] | None
    flagged: bool | None
    near_memories: int
    near_tasks: int


class Leads(NamedTuple):
    """What nominates a memory, besides its own likeness to the query."""

    floor: float
    before_task: bool
    terms: list[str]
    error: str
    given: Collection[UUID]


def find_memories(memories: Among, tasks: Among, target: Target, leads: Leads, limit: int) -> list[Found]:
    params = memories.params | leads._asdict() | {"vector": Half(target.vector), "given": list(leads.given)}
    has_leads = bool(leads.terms or leads.error or leads.given)

    def find(near: str, near_tasks: str) -> list[Found]:
        statement = _statement(near, near_tasks, memories.where, target.model, limit, has_leads)
        return list(map(Found._make, fetch(statement, params)))

    for_memories, for_tasks = searches(memories, target, limit), searches(tasks, target, NEAR_TASKS)
    found = find(for_memories.first, for_tasks.first)
    near = for_memories.after(found[0].near_memories if found else 0)
    if near != for_memories.first:
        found = find(near, for_tasks.first)
    if found and for_tasks.after(found[0].near_tasks) != for_tasks.first:
        found = find(near, for_tasks.exact)
    return found


@lru_cache(maxsize=256)
def _statement(near: str, near_tasks: str, where: str, model: str, limit: int, has_leads: bool) -> str:
    values = {
        "where": where,
        "model": literal(model),
        "limit": limit,
        "leading": LEADING_TASKS,
        "rare": RARE,
        "share": relevance.LIKELY_SHARE,
        "prior": relevance.PRIOR_RUNS,
    }
    nominated = (NOMINATED + OPTIONAL if has_leads else NOMINATED).format(**values)
    return SEARCH.format(near=near, near_tasks=near_tasks, nominated=nominated, **values)
