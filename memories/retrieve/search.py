"""Finding the candidates for a query: its nearest tasks, and then the memories of `matches.sql`."""

import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone
from pgvector import HalfVector

from memories.db.sql import fetch
from memories.embedding.embedders import Vector
from memories.embedding.nearest import RowFilter, nearest, searches_to_try
from memories.embedding.spaces import embed, serving
from memories.models import Bank, Space
from memories.rules import relevance, terms
from memories.rules.lessons import error_key
from memories.rules.ranking import Candidate
from memories.schemas.inputs import Query

NEAR_MEMORIES, NEAR_TASKS = 16, 16
# The lessons of this many of the nearest tasks are candidates, however far they are from the query.
SIMILAR_TASKS = 4
# A term found in more memories than this is ignored: it says little, and is slow to look up.
RARE = 8

# Stripping comments and indents keeps the SQL under 4 KB. psycopg parses longer SQL on every call.
MATCHES = re.sub("--.*|  +", "", Path(__file__).with_name("matches.sql").read_text(encoding="utf-8"))
TALLIES = """
    SELECT task.* FROM unnest(%(ids)s::uuid[]) wanted,
    LATERAL (SELECT id, runs, errors, warned FROM memories_sourcetask WHERE id = wanted LIMIT 1) task
"""


class Bearings(NamedTuple):
    """Where a query lies, which both the search for lessons and that for examples start from."""

    text: str
    space: Space
    vector: Vector
    floor: float
    similar_tasks: dict[UUID, float]
    """The nearest tasks that reach the floor, with their cosines."""

    @property
    def is_unreadable(self) -> bool:
        return terms.is_foreign(self.text) and not self.space.multilingual


def take_bearings(bank: Bank, query: Query, text: str) -> Bearings:
    space, chosen_floor = serving(), bank.settings.relevance_floor
    floor = space.floor if chosen_floor is None else chosen_floor
    [vector] = embed([text], space)
    near = nearest(RowFilter.tasks(bank.id, query.domain, query.scope), space.id, vector, NEAR_TASKS)
    return Bearings(
        text, space, vector, floor, {task: cosine for task, cosine in near.items() if cosine >= floor}
    )


def find_candidates(
    bank: Bank,
    query: Query,
    bearings: Bearings,
    *,
    shown: Collection[UUID] = (),
    required: Collection[UUID] = (),
    also: Collection[UUID] = (),
) -> list[Candidate]:
    """Return the query's candidates. They include `required`, `also` and, with `repeat`, `shown`."""
    text, space, vector, floor, similar = bearings
    memories = RowFilter.memories(
        bank.id, query.domain, query.scope, kind=query.kind, agent=query.from_agent, tags=query.tags
    )
    limit = min(NEAR_MEMORIES * math.ceil((2 * query.k + len(shown)) / NEAR_MEMORIES), 1000)
    question = relevance.Question(
        text=text,
        domain=query.domain,
        trigger=query.trigger,
        error=error_key(text),
        terms=terms.distinctive(text)[: terms.MOST_QUERY_WORDS],
        floor=floor,
        floor_is_strict=bank.settings.relevance_floor is not None,
        is_unreadable=bearings.is_unreadable,
        required=required,
        likely_errors=_likely_errors(similar, floor) if query.trigger == "task" else {},
    )
    params = memories.params | {
        "model": space.id,
        "vector": HalfVector(vector),
        "required": [*required, *also, *(shown if query.repeat else ())],
        "similar_tasks": [str(task) for task in sorted(similar, key=lambda t: -similar[t])[:SIMILAR_TASKS]],
        "likely_errors": list(question.likely_errors),
        "error": question.error,
        "terms": question.terms,
        "rare": RARE,
        "limit": limit,
    }
    for search in searches_to_try(memories, space.id, len(vector), limit):
        matches = fetch(
            MATCHES.format(nearest=search, in_scope=memories.condition), params, into=relevance.Match
        )
        if matches and matches[0].neighbours_found == limit:
            break
    now = timezone.now()
    return [
        Candidate(match, *assessment, bank.settings.weights, now)
        for match, assessment in zip(matches, relevance.assess(matches, question), strict=True)
    ]


def _likely_errors(tasks: Mapping[UUID, float], floor: float) -> dict[str, float]:
    rows = fetch(TALLIES, {"ids": list(tasks)}) if tasks else []
    return relevance.likely_errors([relevance.SimilarTask(tasks[pk], *tally) for pk, *tally in rows], floor)
