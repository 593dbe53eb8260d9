from collections.abc import Iterable

from django.db.models import Q, QuerySet

from memories.lessons.digests import pair_digest
from memories.models import Bank, Contradiction, Memory


def between(a: Memory, b: Memory) -> QuerySet[Contradiction]:
    return Contradiction.objects.filter(a__in=[a, b], b__in=[a, b])


def flag(one: Memory, other: Memory, *, reason: str, score: float) -> bool:
    """Open a contradiction and return True, unless one is open or both were kept with the same texts.

    The older memory becomes `a`.
    """
    earlier = between(one, other)
    if earlier.filter(status=Contradiction.Status.OPEN).update(reason=reason, score=score):
        return False
    if earlier.filter(
        decision=Contradiction.Decision.KEEP_BOTH, decided_texts=pair_digest(one, other)
    ).exists():
        return False
    a, b = sorted((one, other), key=lambda memory: memory.created_at)
    Contradiction.objects.create(bank_id=a.bank_id, a=a, b=b, reason=reason, score=score)
    return True


def flag_again(memory: Memory) -> None:
    """For a memory that is served again: put back in review each pair that was settled by taking it out."""
    settled = Contradiction.objects.filter(Q(a=memory) | Q(b=memory), a__status="active", b__status="active")
    for pair in settled.exclude(decision__in=["", Contradiction.Decision.KEEP_BOTH]).select_related("a", "b"):
        if pair.decided_texts == pair_digest(pair.a, pair.b):  # or else consolidation reads the new texts
            flag(pair.a, pair.b, reason=pair.reason, score=pair.score)


def disputes(bank: Bank, memory_ids: Iterable[object]) -> list[Contradiction]:
    """These memories' pairs of which only one is served: open ones, and those kept with no conditions."""
    undecided = Contradiction.of(bank).filter(Q(status="open") | Q(exclusive=True))
    pairs = undecided.filter(
        Q(a__in=memory_ids) | Q(b__in=memory_ids), a__status="active", b__status="active"
    )
    return [
        pair
        for pair in pairs.select_related("a", "b")
        if not pair.exclusive or pair.decided_texts == pair_digest(pair.a, pair.b)
    ]
