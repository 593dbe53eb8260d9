"""Nearest neighbours among the memories or tasks that a filter keeps.

A filter that keeps few of a table's rows is searched exactly, which is quick. Any other walks the HNSW
index until enough rows have passed, and is searched exactly after all if the walk finds too few. We choose,
and not Postgres, because its cached plan cannot know how many rows a filter keeps.

In the SQL, `{name}` is a part of the statement, and `%(name)s` is a value that is sent with it.
"""

import math
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self
from uuid import UUID

from pgvector import HalfVector
from psycopg import sql

from memories.db.sql import fetch
from memories.embedding.embedders import Vector
from memories.rules.domains import family

# A filter is searched exactly if it keeps few rows, or a moderate number that are a small share of the index.
FEW_ROWS, MODERATE_ROWS, SMALL_SHARE = 300, 4000, 0.25
# Both ways of searching give right results, so a count that is a little old can only cost time.
COUNTS_LAST_SECONDS = 20

COUNT = """
    SELECT count(*), (SELECT reltuples FROM pg_class WHERE oid = '{vectors}'::regclass)
    FROM (SELECT FROM {owners} o WHERE {condition} LIMIT %(limit)s) counted
"""
EXACT = """
    SELECT o.id, -(v.embedding <#> %(vector)s::halfvec) AS cosine FROM {owners} o,
    LATERAL (SELECT embedding FROM {vectors} WHERE owner_id = o.id AND model = {model} LIMIT 1) v
    WHERE {condition} ORDER BY cosine DESC LIMIT %(limit)s
"""
# Postgres evaluates LIMIT just before it walks the index, so setting `ef_search` there saves a round trip.
INDEXED = """
    SELECT owner_id AS id, -distance AS cosine FROM (
        SELECT owner_id, embedding::halfvec({size}) <#> %(vector)s::halfvec AS distance FROM {vectors} v
        WHERE model = {model} AND (SELECT {condition} FROM {owners} o WHERE o.id = v.owner_id)
        ORDER BY distance LIMIT (SELECT %(limit)s FROM set_config('hnsw.ef_search', '{ef_search}', true))
    ) walked
"""

# Every name that starts with "root." lies between these two bounds, which an index can compare.
_UNDER_ROOT = "o.domain = %(root)s OR (o.domain ~>=~ %(below)s AND o.domain ~<~ %(beyond)s)"
_ACTIVE_LESSON = "o.status = 'active' AND o.kind <> 'example'"
_FILTERS = {"kind": "o.kind = %(kind)s", "agent": "o.agent = %(agent)s", "tags": "o.tags @> %(tags)s::text[]"}


@dataclass(frozen=True)
class RowFilter:
    """The rows that a search may return: an SQL condition on the table `owners`, whose alias is `o`."""

    owners: str
    vectors: str
    condition: str
    values: tuple[tuple[str, Any], ...]
    """The condition's parameters as (name, value) pairs, so that a filter can be a cache key."""

    @classmethod
    def memories(cls, bank_id: UUID, domain: str, scope: str, **filters: Any) -> Self:
        """Active memories. `filters` may give a `kind`, an `agent` and `tags`."""
        in_domain, params = _domain_condition(bank_id, domain, scope)
        given = {name: tuple(value) if name == "tags" else value for name, value in filters.items() if value}
        condition = " AND ".join([in_domain, _ACTIVE_LESSON, *(_FILTERS[name] for name in given)])
        return cls("memories_memory", "memories_memoryvector", condition, (*(params | given).items(),))

    @classmethod
    def set_aside(cls, bank_id: UUID) -> Self:
        """Lessons that are not active."""
        condition = "o.bank_id = %(bank)s AND o.status IN ('pending', 'retired') AND o.kind <> 'example'"
        return cls("memories_memory", "memories_memoryvector", condition, (("bank", bank_id),))

    @classmethod
    def tasks(cls, bank_id: UUID, domain: str, scope: str) -> Self:
        condition, params = _domain_condition(bank_id, domain, scope)
        return cls("memories_sourcetask", "memories_taskvector", condition, (*params.items(),))

    @property
    def params(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in self.values}


def nearest(
    rows: RowFilter, model: str, vector: Vector, limit: int, *, exact: bool = False
) -> dict[UUID, float]:
    """The closest rows' ids, with their cosine similarity. Only vectors that `model` made are compared."""
    searches = searches_to_try(rows, model, len(vector), limit)
    for search in searches[-1:] if exact else searches:
        found = fetch(search, rows.params | {"vector": HalfVector(vector), "limit": limit})
        if len(found) == limit:
            break
    return dict(found)


def searches_to_try(rows: RowFilter, model: str, size: int, limit: int) -> list[str]:
    """SQL statements that select ids and cosines for `vector`, to try in turn until one finds `limit`."""
    # Each model has a partial index, which Postgres uses only if the model's name is in the statement itself.
    parts = vars(rows) | {"model": sql.Literal(model).as_string().replace("%", "%%"), "size": size}
    ef_search = _ef_search(rows, int(time.monotonic() / COUNTS_LAST_SECONDS))
    walk = [INDEXED.format(**parts, ef_search=max(ef_search, limit))] if ef_search else []
    return [*walk, EXACT.format(**parts)]


@lru_cache(maxsize=4096)
def _ef_search(rows: RowFilter, _period: int) -> int | None:
    """How many candidates an HNSW search keeps, or None if an exact search is better.

    For the same recall it must grow with the index: 28 at 10,000 vectors, and 48 at 100,000.
    """
    [(kept, indexed)] = fetch(COUNT.format(**vars(rows)), rows.params | {"limit": MODERATE_ROWS})
    if kept <= FEW_ROWS or kept < min(MODERATE_ROWS, SMALL_SHARE * indexed):
        return None
    return 4 * math.ceil(math.pow(max(kept, indexed), 0.25) / 1.5)


def _domain_condition(bank_id: UUID, domain: str, scope: str) -> tuple[str, dict[str, Any]]:
    """The SQL condition and parameters for a retrieval's `scope`.

    `family_only` is `family` without the memories that have no domain.
    """
    if scope == "bank" or (not domain and scope != "family_only"):
        return "o.bank_id = %(bank)s", {"bank": bank_id}
    root = domain if scope == "domain" else family(domain)
    within = f"{_UNDER_ROOT} OR o.domain = ''" if scope == "family" else _UNDER_ROOT
    params = {"bank": bank_id, "root": root, "below": f"{root}.", "beyond": f"{root}/"}
    return f"o.bank_id = %(bank)s AND ({within})", params
