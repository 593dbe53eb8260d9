"""Nearest neighbours under a filter that never costs results.

A filter that keeps few of a table's rows is searched exactly, which is quick. Any other walks the HNSW
index until enough rows have passed, and is searched exactly after all if the walk ends short. The choice
is made here and not by the planner, whose cached plan cannot know what a filter keeps.
"""

import math
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from psycopg import sql

from memories.db.sql import Half, fetch
from memories.embedding.embedders import Vector

ALWAYS_EXACT, NEVER_EXACT = 300, 4000
INDEXED_SHARE = 0.25
# Either way of searching is right, so a count that is a little old can only cost time.
COUNTS_LAST_SECONDS = 20

COUNT = """
    SELECT count(*), (SELECT reltuples FROM pg_class WHERE oid = '{vectors}'::regclass)
    FROM (SELECT FROM {owners} o WHERE {where} LIMIT {most}) counted
"""
EXACT = """
    SELECT o.id, -(v.embedding <#> %(vector)s::halfvec) AS cosine FROM {owners} o,
    LATERAL (SELECT embedding FROM {vectors} WHERE owner_id = o.id AND model = {model} LIMIT 1) v
    WHERE {where} ORDER BY cosine DESC LIMIT {limit}
"""
# The limit is worked out just before the walk starts, so each walk in a statement has its own breadth.
INDEXED = """
    SELECT owner_id AS id, -distance AS cosine FROM (
        SELECT owner_id, embedding::halfvec({size}) <#> %(vector)s::halfvec AS distance FROM {vectors} v
        WHERE model = {model} AND (SELECT {where} FROM {owners} o WHERE o.id = v.owner_id)
        ORDER BY distance LIMIT (SELECT {limit} FROM set_config('hnsw.ef_search', '{breadth}', true))
    ) walked
"""


@dataclass(frozen=True)
class Among:
    """Rows of a table, as a condition on its alias `o`. Users' values go in `values` only."""

    owners: str
    vectors: str
    where: str
    values: tuple[tuple[str, Any], ...]

    @property
    def params(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in self.values}


class Target(NamedTuple):
    """A vector to search near, and the model that made it: only that model's vectors are compared."""

    model: str
    vector: Vector


class Searches(NamedTuple):
    """Statements that select `id` and `cosine`, given a `vector`. They are the same if few rows are kept."""

    first: str
    exact: str
    limit: int

    def after(self, rows: int) -> str:
        """The one to trust, when the first gave this many rows."""
        return self.first if rows == self.limit else self.exact


def searches(among: Among, target: Target, limit: int) -> Searches:
    breadth = _breadth(among, int(time.monotonic() / COUNTS_LAST_SECONDS))
    shape = among.owners, among.vectors, among.where, target.model, len(target.vector), limit
    return Searches(_statement(*shape, breadth), _statement(*shape, None), limit)


def nearest(among: Among, target: Target, limit: int) -> list[tuple[UUID, float]]:
    """The closest rows' ids and cosines."""
    ways, params = searches(among, target, limit), among.params | {"vector": Half(target.vector)}
    rows = fetch(ways.first, params)
    return rows if ways.after(len(rows)) == ways.first else fetch(ways.exact, params)


def literal(text: str) -> str:
    """A partial index is used only for a value that stands in the statement itself."""
    return sql.Literal(text).as_string().replace("%", "%%")


@lru_cache(maxsize=4096)
def _breadth(among: Among, _period: int) -> int | None:
    """How many neighbours a walk keeps in view; None if so few rows are kept that an exact search is better.

    For the same recall it must grow with the index: 28 at 10,000 vectors, and 48 at 100,000.
    """
    count = COUNT.format(owners=among.owners, vectors=among.vectors, where=among.where, most=NEVER_EXACT)
    [(kept, indexed)] = fetch(count, among.params)
    if kept <= ALWAYS_EXACT or kept < min(NEVER_EXACT, INDEXED_SHARE * indexed):
        return None
    return 4 * math.ceil(math.pow(max(kept, indexed), 0.25) / 1.5)


@lru_cache(maxsize=256)
def _statement(
    owners: str, vectors: str, where: str, model: str, size: int, limit: int, breadth: int | None
) -> str:
    names = {"owners": owners, "vectors": vectors, "where": where, "model": literal(model), "limit": limit}
    return (
        INDEXED.format(**names, size=size, breadth=max(breadth, limit)) if breadth else EXACT.format(**names)
    )
