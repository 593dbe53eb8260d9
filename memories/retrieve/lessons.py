"""Choosing the lessons to serve from a query's candidates."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from memories.lessons.contradictions import disputes
from memories.models import Bank, Matts, Memory, Source
from memories.outcomes.pools import with_survivors
from memories.retrieve.search import Bearings, find_candidates
from memories.rules import prompt, ranking
from memories.rules.confidence import trust
from memories.rules.lessons.findings import is_sequence
from memories.rules.ranking import Candidate
from memories.runs.matts import lessons_of
from memories.schemas.inputs import Query


def choose_lessons(
    bank: Bank,
    query: Query,
    bearings: Bearings,
    *,
    shown: Sequence[UUID],
    standing: set[UUID],
    has_example: bool,
    budget: int,
) -> tuple[list[Candidate], list[Candidate]]:
    """Return the lessons to serve, and the others that were looked at."""
    required = _from_earlier_attempts(bank, query)
    found = find_candidates(bank, query, bearings, shown=shown, required=required)
    own = (
        _taught_only_by(query.task_id, [item.memory.id for item in found])
        if query.exclude_own_task
        else set()
    )
    found = [item for item in found if item.memory.id not in own]
    candidates = {item.memory.id: item for item in found}
    _settle_disputes(bank, candidates, {*shown, *standing})
    sequences = [
        pk for pk, item in candidates.items() if is_sequence(item.memory.signature) and not item.memory.pinned
    ]
    _refuse(candidates, sequences if has_example else (), "A worked example shows the order of calls better.")
    _refuse(candidates, standing, "A standing rule says it.")
    _refuse(candidates, () if query.repeat else shown, "This conversation has already seen it.")
    eligible = [item for item in found if item.passes]
    served = ranking.pick(
        [item for item in eligible if item.memory.id in required], k=len(required), budget=budget
    )
    served += ranking.pick_with_pinned(
        [item for item in eligible if item.memory.id not in required],
        k=query.k - len(served),
        budget=budget - sum(item.tokens for item in served),
    )
    if query.repeat:
        again = [candidates[pk] for pk in shown if pk in candidates and pk not in standing]
        served = prompt.within(budget, dict.fromkeys([*again, *served]))
    return served, [item for item in found if item not in served]


def _refuse(candidates: dict[UUID, Candidate], memory_ids: Collection[UUID], reason: str) -> None:
    for memory_id in candidates.keys() & memory_ids:
        if candidates[memory_id].passes:
            candidates[memory_id].refuse(reason)


def _taught_only_by(task_id: str, memory_ids: Collection[UUID]) -> set[UUID]:
    sources = Source.objects.filter(withdrawn=False)
    pooled = sources.filter(Q(memory=OuterRef("pk")) | Q(memory__merged_into=OuterRef("pk")))
    own, others = pooled.filter(trajectory__task_id=task_id), pooled.exclude(trajectory__task_id=task_id)
    return set(
        Memory.objects.filter(~Exists(others), Exists(own), id__in=memory_ids).values_list("id", flat=True)
    )


def _from_earlier_attempts(bank: Bank, query: Query) -> list[UUID]:
    """The lessons of earlier attempts in a sequential MaTTS group. They are served whatever their rank."""
    group = Matts.of(bank).find(query.matts_id) if query.matts_id else None
    return list(with_survivors(lessons_of(group))) if group and group.mode == Matts.Mode.SEQUENTIAL else []


def _settle_disputes(bank: Bank, candidates: dict[UUID, Candidate], shown: set[UUID]) -> None:
    """Of two memories that contradict, serve the more trusted in place of the other."""
    flagged = [memory_id for memory_id, item in candidates.items() if item.memory.flagged]
    if not flagged:
        return
    beaten = []
    for pair in disputes(bank, flagged):
        loser, winner = sorted((pair.a, pair.b), key=trust)
        weak, strong = candidates.get(loser.id), candidates.get(winner.id)
        for side in filter(None, (weak, strong)):
            side.disputed = True
        if weak and strong and weak.passes:
            strong.relevance = max(strong.relevance, weak.relevance)
            if not strong.passes:
                strong.passes, strong.reason = (
                    True,
                    "It stands in for a less trusted memory that contradicts it.",
                )
        if weak and (strong or winner.id in shown):
            beaten.append((weak, winner.id))
    for weak, winner_id in beaten:
        if weak.passes:
            weak.refuse("A more trusted memory contradicts it.")
            weak.rival = winner_id
