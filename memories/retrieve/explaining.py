"""Why a retrieval did not serve a memory, for people. None of this runs when an agent asks."""

from typing import NamedTuple
from uuid import UUID

from memories.embedding.nearest import RowFilter, nearest
from memories.models import Memory
from memories.retrieve.search import Bearings, find_candidates
from memories.retrieve.stage import Answer
from memories.rules import domains, prompt
from memories.rules.ranking import Candidate
from memories.schemas.inputs import Query

NEAR_MISSES, OUT_OF_PLAY, EXAMPLES = 8, 5, 3
STATES = {
    "pending": "It awaits approval.",
    "retired": "It is retired.",
    "merged": "It was merged into another memory.",
}


class Miss(NamedTuple):
    memory_id: UUID
    reason: str
    similarity: float | None = None
    """The figure that is held against the floor."""
    relevance: float | None = None
    rival_id: UUID | None = None


class Explanation:
    def __init__(self, answer: Answer, query: Query) -> None:
        assert answer.bearings, "A preview is never held out."
        self.answer, self.query, self.bank = answer, query, answer.bank
        self.bearings: Bearings = answer.bearings
        self.served = {*answer.memories, *(offer.stored.id for offer in answer.examples)}
        self._lessons = [
            self._lesson(item) for item in answer.passed_over if item.memory.id not in self.served
        ]
        self._examples = [
            Miss(
                offer.stored.id,
                offer.refusal or f"Better examples took the places: the limit is {query.examples}.",
                self.bearings.similar_tasks[offer.stored.source_task_id],
                offer.relevance,
            )
            for offer in answer.examples_passed_over
        ]

    def near_misses(self) -> list[Miss]:
        """The closest lessons that lost, those as close that were not in play, and the next examples."""
        lessons = sorted(self._lessons, key=lambda miss: -(miss.similarity or 0))[:NEAR_MISSES]
        lessons = sorted([*lessons, *self._out_of_play()], key=lambda miss: -(miss.similarity or 0))
        return [*lessons, *self._examples[:EXAMPLES]]

    def why_not(self, memory: Memory) -> Miss | None:
        """Why any one memory was not served, or None if it was."""
        if memory.id in self.served:
            return None
        if reason := self._barred(memory):
            return Miss(memory.id, reason)
        if known := next(
            (miss for miss in (*self._lessons, *self._examples) if miss.memory_id == memory.id), None
        ):
            return known
        if memory.is_example:
            return Miss(memory.id, "Its task is under the relevance floor, or not among the nearest tasks.")
        found = find_candidates(self.bank, self.query, self.bearings, also=[memory.id])
        if not (item := next((item for item in found if item.memory.id == memory.id), None)):
            return Miss(memory.id, "It has not been indexed yet.")
        reason = "So many others are closer that the search did not reach it." if item.passes else item.reason
        return Miss(memory.id, reason, item.similarity, item.relevance)

    def _lesson(self, item: Candidate) -> Miss:
        limit = f"Others that are as relevant or more took the places: the limit is {self.query.k}."
        if any(served.memory.pinned for served in self.answer.served):
            limit = f"Pinned or more relevant lessons took the places: the limit is {self.query.k}."
        return Miss(
            item.memory.id, limit if item.passes else item.reason, item.similarity, item.relevance, item.rival
        )

    def _out_of_play(self) -> list[Miss]:
        _, space, vector, floor, _ = self.bearings
        close: dict[UUID, float] = {}
        for rows in (RowFilter.set_aside(self.bank.id), RowFilter.memories(self.bank.id, "", "bank")):
            close |= nearest(rows, space.id, vector, 2 * OUT_OF_PLAY)
        told = self.served | {miss.memory_id for miss in self._lessons}
        memories = Memory.objects.filter(id__in=[pk for pk in close if close[pk] >= floor and pk not in told])
        misses = [Miss(memory.id, self._barred(memory), close[memory.id]) for memory in memories]
        return sorted((miss for miss in misses if miss.reason), key=lambda miss: -close[miss.memory_id])[
            :OUT_OF_PLAY
        ]

    def _barred(self, memory: Memory) -> str:
        """What keeps a memory out however relevant it is, or ""."""
        query = self.query
        if memory.status in STATES:
            return STATES[memory.status]
        if memory.is_example and self.bank.settings.examples == "off":
            return "Examples are off in this bank's settings."
        if memory.is_example and (query.trigger != "task" or not query.examples):
            return "No example was asked for. They are given before a task, and not on an error."
        if not self._is_in_scope(memory):
            return f"Its domain, {memory.domain or 'none'}, is outside this query's domain and scope."
        is_due = memory.always and query.trigger == "task" and memory.domain in domains.lineage(query.domain)
        return prompt.TOO_LONG if is_due else ""

    def _is_in_scope(self, memory: Memory) -> bool:
        asked, scope, own = self.query.domain, self.query.scope, memory.domain
        if scope == "bank" or not asked or asked in domains.lineage(own):
            return True
        if memory.is_example:
            return scope == "family" and own in domains.lineage(asked)
        return scope == "family" and domains.family(own) in ("", domains.family(asked))
