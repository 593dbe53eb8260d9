"""Finding a memory's nearest neighbours, and classifying each pair."""

import logging
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db.models import Q

from memories import llm
from memories.embedding.nearest import RowFilter, nearest
from memories.embedding.spaces import serving
from memories.lessons.pairs import Classed
from memories.llm.comparing import relate
from memories.models import Contradiction, Memory
from memories.rules.conflicts import CANDIDATE_COSINE, Classification, Relation, Statement, classify

NEIGHBOURS = 10
# Below this cosine similarity, the LLM's answer alone does not merge two lessons.
MERGE_COSINE = 0.65

log = logging.getLogger(__name__)


class Neighbour(NamedTuple):
    memory: Memory
    cosine: float


def class_neighbours(memory: Memory) -> list[Classed]:
    near = _neighbours(memory)
    if llm.enabled(memory.bank):
        # A neighbour that has yet to be examined will ask about this pair in its own turn.
        near = [neighbour for neighbour in near if neighbour.memory.examined]
        try:
            return _by_llm(memory, near) if near else []
        except llm.BadReply:
            log.warning("The LLM could not class the neighbours of memory %s, so rules did.", memory.id)
    return [Classed(other, _by_rules(memory, other, cosine)) for other, cosine in near]


def _neighbours(memory: Memory) -> list[Neighbour]:
    """Return the candidates to compare with. Two rule-made lessons never pair: their signatures differ."""
    model = serving().id
    stored = memory.vectors.filter(model=model).values_list("embedding", flat=True).first()
    if stored is None:
        return []
    family = RowFilter.memories(memory.bank_id, memory.domain, "family_only")
    cosines = nearest(family, model, np.array(stored, dtype=np.float32), NEIGHBOURS + 1)
    close = [pk for pk, cosine in cosines.items() if cosine >= CANDIDATE_COSINE and pk != memory.id]
    others = Memory.objects.in_bulk(close) | _rivals(memory)
    return [
        Neighbour(other, cosines.get(pk, 0))
        for pk, other in sorted(others.items(), key=lambda item: -cosines.get(item[0], 0))
        if not (memory.signature and other.signature)
    ]


def _rivals(memory: Memory) -> dict[UUID, Memory]:
    """Return the memories in an open contradiction with `memory`, if it was edited.

    The edit may have ended the contradiction, and they may no longer be among its nearest neighbours.
    """
    if memory.revision == 1:
        return {}
    pairs = Contradiction.awaiting(memory.bank).filter(Q(a=memory) | Q(b=memory)).select_related("a", "b")
    return {other.id: other for pair in pairs for other in (pair.a, pair.b) if other != memory}


def _by_rules(a: Memory, b: Memory, cosine: float) -> Classification:
    first, second = (Statement(m.title, m.content, m.context, m.kind, m.domain) for m in (a, b))
    return classify(first, second, cosine=cosine)


def _by_llm(memory: Memory, near: Sequence[Neighbour]) -> list[Classed]:
    """Classify the pairs with the LLM, using the rules for any that it skips.

    A wrong merge hides a lesson, so the rules also decide when the LLM says "duplicate" but the cosine
    similarity is low or the rules see a contradiction.
    """
    classed = []
    for (other, cosine), found in zip(near, relate(memory, [other for other, _ in near]), strict=True):
        by_rules = _by_rules(memory, other, cosine)
        doubted = by_rules.relation == Relation.CONTRADICTION or cosine < MERGE_COSINE
        stands = found and not (found.relation == Relation.DUPLICATE and doubted)
        classed.append(Classed(other, found if found and stands else by_rules))
    return classed
