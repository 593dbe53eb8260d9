"""The two statements behind a retrieval: the tasks most like the query, and then the nominated memories."""

from collections.abc import Collection, Mapping
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from memories.embedding.nearest import Among, Target, literal, nearest, searches
from memories.prepared import Half, fetch
from memories.rules.relevance import SimilarTask

NEAR_TASKS = 16
# A term that more of the bank's memories have says little, and would be slow to follow.
RARE = 8

TASKS = """
    SELECT t.id, near.cosine, t.runs, nullif(t.errors, '{{}}'), nullif(t.warned, '{{}}') FROM ({near}) near,
    LATERAL (SELECT * FROM memories_sourcetask WHERE id = near.id LIMIT 1) t ORDER BY near.cosine DESC
"""

# Each LATERAL with a LIMIT is a lookup by index, whatever the planner believes about the tables' sizes.
MEMORIES = """
    WITH near AS ({near}), taught AS (
        SELECT o.id, max(t.cosine) AS task_cosine
        FROM unnest(%(tasks)b::uuid[], %(cosines)b::float8[]) t(id, cosine),
        LATERAL (
            SELECT DISTINCT memory_id FROM (
                SELECT memory_id FROM memories_source WHERE source_task_id = t.id AND NOT withdrawn
                ORDER BY created_at DESC LIMIT 60
            ) latest
        ) s,
        LATERAL (
            SELECT coalesce(merged_into_id, id) AS id FROM memories_memory WHERE id = s.memory_id LIMIT 1
        ) m,
        LATERAL (SELECT id FROM memories_memory o WHERE id = m.id AND error = '' AND {where} LIMIT 1) o
        GROUP BY o.id ORDER BY task_cosine DESC LIMIT {limit} / 2
    ), named AS (
        SELECT id, array_agg(term) AS terms FROM unnest(%(terms)b::text[]) term,
        LATERAL (
            SELECT array(
                SELECT memory_id FROM memories_term
                WHERE bank_id = %(bank)s AND text = term COLLATE "C" LIMIT {rare} + 1
            ) AS ids
        ) holders, unnest(ids) id
        WHERE cardinality(ids) <= {rare} GROUP BY id ORDER BY count(*) DESC LIMIT {limit} / 2
    ), nominated AS (
        SELECT id FROM near UNION SELECT id FROM taught UNION SELECT id FROM named
        UNION SELECT unnest(%(given)b::uuid[])
        UNION SELECT id FROM memories_memory WHERE bank_id = %(bank)s AND error = %(error)s AND error <> ''
        UNION SELECT m.id FROM unnest(%(signatures)b::text[]) likely, LATERAL (
            SELECT id FROM memories_memory
            WHERE bank_id = %(bank)s AND signature = likely AND signature <> '' LIMIT 100
        ) m
    )
    SELECT o.id, o.kind, o.title, o.content, o.context, o.evidence, o.domain, o.error, o.signature,
        o.confidence, o.supported_at, halfvec_send(v.embedding), -(v.embedding <#> %(vector)b::halfvec),
        origin.id::text, greatest(origin.cosine, taught.task_cosine), origin.with_lesson, named.terms,
        (SELECT true FROM memories_contradiction WHERE a_id = o.id AND status = 'open' LIMIT 1)
            OR (SELECT true FROM memories_contradiction WHERE b_id = o.id AND status = 'open' LIMIT 1),
        (SELECT count(*) FROM near)
    FROM nominated n LEFT JOIN taught USING (id) LEFT JOIN named USING (id)
    CROSS JOIN LATERAL (SELECT * FROM memories_memory o WHERE o.id = n.id AND {where} LIMIT 1) o
    CROSS JOIN LATERAL (
        SELECT embedding FROM memories_memoryvector WHERE owner_id = o.id AND model = {model} LIMIT 1
    ) v
    LEFT JOIN LATERAL (
        SELECT s.id, -(t.embedding <#> %(vector)b::halfvec) AS cosine,
            -(t.embedding <#> v.embedding) AS with_lesson
        FROM (
            SELECT source_task_id AS id FROM memories_source WHERE memory_id = o.id AND NOT withdrawn LIMIT 3
        ) s,
        LATERAL (
            SELECT embedding FROM memories_taskvector WHERE owner_id = s.id AND model = {model} LIMIT 1
        ) t
        ORDER BY cosine DESC LIMIT 1
    ) origin ON true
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
    signature: str
    confidence: float
    supported_at: datetime
    packed_vector: bytes
    cosine: float
    task: str | None
    task_cosine: float | None
    cosine_with_task: float | None
    rare_terms: list[str] | None
    flagged: bool | None
    neighbours: int


class Leads(NamedTuple):
    """What nominates a memory, besides its own likeness to the query."""

    tasks: Mapping[UUID, float]
    terms: Collection[str]
    error: str
    signatures: Collection[str]
    given: Collection[UUID]


def similar_tasks(among: Among, target: Target) -> dict[UUID, SimilarTask]:
    rows = nearest(among, target, NEAR_TASKS, within=TASKS)
    return {
        pk: SimilarTask(cosine, runs, errors or {}, warned or {}) for pk, cosine, runs, errors, warned in rows
    }


def find_memories(among: Among, target: Target, leads: Leads, limit: int) -> list[Found]:
    params = among.params | {
        "vector": Half(target.vector),
        "tasks": list(leads.tasks),
        "cosines": list(leads.tasks.values()),
        "terms": list(leads.terms),
        "error": leads.error,
        "signatures": list(leads.signatures),
        "given": list(leads.given),
    }
    for near in searches(among, target, limit):
        statement = _statement(near, among.where, target.model, limit)
        found = list(map(Found._make, fetch(statement, params)))
        if found and found[0].neighbours == limit:
            break
    return found


@lru_cache(maxsize=256)
def _statement(near: str, where: str, model: str, limit: int) -> str:
    """On one line: psycopg parses a statement anew each time if it is over 4,096 bytes."""
    template = " ".join(MEMORIES.split())
    return template.format(
        near=" ".join(near.split()), where=where, model=literal(model), limit=limit, rare=RARE
    )
