"""Finding the candidates for a query: its nearest tasks, and then the memories of `matches.sql`."""

import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from uuid import UUID

from django.utils import timezone
from pgvector import HalfVector

from memories.db.sql import fetch
from memories.embedding.nearest import RowFilter, nearest, searches_to_try
from memories.embedding.spaces import embed, serving
from memories.models import Bank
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


def find_candidates(
    bank: Bank, query: Query, text: str, *, spare: int, required: Collection[UUID]
) -> list[Candidate]:
    """Return the query's candidates. Look for `spare` extra, and include `required` however dissimilar."""
    space, chosen_floor = serving(), bank.settings.relevance_floor
    floor = space.floor if chosen_floor is None else chosen_floor
    [vector] = embed([text], space)
    memories = RowFilter.memories(
        bank.id, query.domain, query.scope, kind=query.kind, agent=query.from_agent, tags=query.tags
    )
    limit = min(NEAR_MEMORIES * math.ceil((2 * query.k + spare) / NEAR_MEMORIES), 1000)
    near_tasks = nearest(RowFilter.tasks(bank.id, query.domain, query.scope), space.id, vector, NEAR_TASKS)
    similar = {task: cosine for task, cosine in near_tasks.items() if cosine >= floor}

    question = relevance.Question(
        text=text,
        domain=query.domain,
        trigger=query.trigger,
        error=error_key(text),
        terms=terms.distinctive(text)[: terms.MOST_QUERY_WORDS],
        floor=floor,
        floor_is_strict=chosen_floor is not None,
        is_unreadable=terms.is_foreign(text) and not space.multilingual,
        required=required,
        likely_errors=_likely_errors(similar, floor) if query.trigger == "task" else {},
    )
    params = memories.params | {
        "model": space.id,
        "vector": HalfVector(vector),
        "required": list(required),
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
        Candidate(match, score, refusal, bank.settings.weights, now)
        for match, (score, refusal) in zip(matches, relevance.assess(matches, question), strict=True)
    ]


def _likely_errors(tasks: Mapping[UUID, float], floor: float) -> dict[str, float]:
    rows = fetch(TALLIES, {"ids": list(tasks)}) if tasks else []
    return relevance.likely_errors([relevance.SimilarTask(tasks[pk], *tally) for pk, *tally in rows], floor)
