from django.db.models import QuerySet

from memories.lessons.digests import pair_digest
from memories.models import Contradiction, Memory


def between(a: Memory, b: Memory) -> QuerySet[Contradiction]:
    return Contradiction.objects.filter(a__in=[a, b], b__in=[a, b])


def flag(one: Memory, other: Memory, *, reason: str, score: float) -> bool:
    """Open a contradiction and return True, unless one is open or was decided on the same texts.

    The older memory becomes `a`.
    """
    earlier = between(one, other)
    if earlier.filter(status=Contradiction.Status.OPEN).update(reason=reason, score=score):
        return False
    if earlier.filter(decided_texts=pair_digest(one, other)).exists():
        return False
    a, b = sorted((one, other), key=lambda memory: memory.created_at)
    Contradiction.objects.create(bank_id=a.bank_id, a=a, b=b, reason=reason, score=score)
    return True
