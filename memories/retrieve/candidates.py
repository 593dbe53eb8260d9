"""Nominating memories for a query, and saying how relevant each is."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from uuid import UUID

from django.utils.functional import cached_property

from memories.db.sql import Half
from memories.embedding.embedders import Vector
from memories.embedding.nearest import Target
from memories.embedding.scope import memories_in, tasks_in
from memories.embedding.spaces import embed, serving
from memories.models import Bank, Space
from memories.retrieve.search import Found, Leads, find_memories
from memories.rules import prompt, ranking, relevance, terms
from memories.rules.lessons import error_key
from memories.schemas.inputs import Query

NEAR_MEMORIES = 16
# Neighbours are all somewhat alike. Only past this cosine does one begin to repeat another.
REPEATS_FROM = 0.8
UNDER_THE_FLOOR = "It is under the relevance floor."


@dataclass(eq=False)
class Candidate:
    memory: Found
    likeness: float
    """The cosine that is held against the floor."""
    relevance: float
    refusal: str
    """Why it is not to be served; empty if it may be."""
    weights: ranking.Weights
    now: datetime
    disputed: bool = False

    @cached_property
    def factors(self) -> ranking.Factors:
        recency = ranking.recency(self.now - self.memory.supported_at)
        return ranking.Factors(self.relevance, recency, self.memory.confidence)

    @cached_property
    def score(self) -> float:
        return self.factors.score(self.weights)

    @cached_property
    def entry(self) -> str:
        return prompt.render_entry(self.memory, disputed=self.disputed)

    @property
    def tokens(self) -> int:
        return prompt.count_tokens(self.entry)

    @cached_property
    def vector(self) -> Vector:
        return Half.unpack(self.memory.packed_vector)

    def overlap(self, other: Self) -> float:
        """Lessons repeat one another by what they say, and by coming from the same task."""
        if self.memory.task and self.memory.task == other.memory.task:
            return 1
        return max(0, float(self.vector @ other.vector) - REPEATS_FROM) / (1 - REPEATS_FROM)


@dataclass(frozen=True)
class _Reading:
    """What is known of the query before any one memory is looked at."""

    query: Query
    text: str
    leads: Leads
    is_unreadable: bool


def nominate(
    bank: Bank, query: Query, text: str, now: datetime, *, spare: int, given: Collection[UUID]
) -> list[Candidate]:
    space = serving()
    target = Target(space.id, embed([text], space)[0])
    reading = _read(bank, query, text, space, given)
    among = memories_in(
        bank.id, query.domain, query.scope, kind=query.kind, agent=query.from_agent, tags=query.tags
    )
    # In steps, since each limit is a prepared statement of its own.
    limit = NEAR_MEMORIES * math.ceil((2 * query.k + spare) / NEAR_MEMORIES)
    tasks = tasks_in(bank.id, query.domain, query.scope)
    found = find_memories(among, tasks, target, reading.leads, min(limit, 1000))
    shares = terms.shared_words(text, [f"{m.title} {m.context} {m.content}" for m in found])
    candidates = []
    for memory, words in zip(found, shares, strict=True):
        in_context, likeness = _likeness(memory)
        score, refusal = _weigh(memory, in_context, likeness, words, reading)
        if query.domain and memory.domain != query.domain:
            score *= relevance.OTHER_DOMAIN
        candidates.append(Candidate(memory, likeness, min(1.0, score), refusal, bank.settings.weights, now))
    if bank.settings.relevance_floor is None and not reading.is_unreadable:
        _admit_peers(candidates, reading.leads.floor)
    return candidates


def _admit_peers(candidates: list[Candidate], floor: float) -> None:
    """The model's floor decides whether to answer at all. It should not part near equals."""
    lessons = [candidate for candidate in candidates if not candidate.memory.error]
    best = max((candidate.relevance for candidate in lessons if not candidate.refusal), default=math.inf)
    lowered = floor - relevance.FLOOR_SLACK * (1 - floor)
    for candidate in lessons:
        if candidate.relevance >= best - ranking.LEADING_BAND and candidate.likeness >= lowered:
            candidate.refusal = ""


def _read(bank: Bank, query: Query, text: str, space: Space, given: Collection[UUID]) -> _Reading:
    chosen = bank.settings.relevance_floor
    leads = Leads(
        floor=space.floor if chosen is None else chosen,
        before_task=query.trigger == "task",
        terms=terms.distinctive(text)[: terms.MOST_QUERY_WORDS],
        error=error_key(text),
        given=given,
    )
    return _Reading(query, text, leads, terms.is_foreign(text) and not space.multilingual)


def _likeness(memory: Found) -> tuple[float, float]:
    """Its cosine in the context of its task, and the best of that, its own and its task's."""
    if memory.task_cosine is None or memory.cosine_with_task is None:
        return memory.cosine, max(memory.cosine, 0)
    in_context = relevance.in_context(memory.cosine, memory.task_cosine, memory.cosine_with_task)
    return in_context, max(in_context, memory.cosine, memory.task_cosine)


def _weigh(
    memory: Found, in_context: float, likeness: float, words: float, reading: _Reading
) -> tuple[float, str]:
    """The memory's relevance, and why it is not to be served, if so."""
    if memory.id in reading.leads.given or (memory.error and memory.error == reading.leads.error):
        return 1.0, ""
    if memory.error:
        return _weigh_error(memory, words, reading)
    score = relevance.blend(in_context, words)
    if _is_named(memory, reading):
        return max(score, relevance.NAMED + relevance.WORDS_SHARE * words), ""
    if reading.is_unreadable:
        # To an English model, all text in another script looks alike.
        share = terms.covered(reading.text, f"{memory.title} {memory.context} {memory.content}")
        same_task = (memory.task_cosine or 0) > relevance.SAME_TASK
        return (score + share) / 2, "" if share >= relevance.FOREIGN_FLOOR or same_task else UNDER_THE_FLOOR
    return score, "" if likeness >= reading.leads.floor else UNDER_THE_FLOOR


def _weigh_error(memory: Found, words: float, reading: _Reading) -> tuple[float, str]:
    score = relevance.blend(memory.cosine, words)
    about_an_error = reading.query.trigger == "error" or reading.leads.error
    if about_an_error and (memory.cosine >= reading.leads.floor or _is_named(memory, reading)):
        return score, ""
    if memory.likely_at is not None:
        return memory.likely_at, ""
    if memory.cosine >= relevance.QUOTED:
        return score, ""
    return (
        score,
        UNDER_THE_FLOOR if memory.cosine < reading.leads.floor else "Runs on similar tasks seldom meet it.",
    )


def _is_named(memory: Found, reading: _Reading) -> bool:
    """A rare code is enough anywhere. A rare identifier is, unless it is one among many in the query."""
    if not memory.rare_terms:
        return False
    names = [term for term in memory.rare_terms if terms.is_name(term)]
    asked = sum(map(terms.is_name, reading.leads.terms))
    return bool(names) and (any(map(terms.is_code, names)) or 3 * len(names) >= asked)
