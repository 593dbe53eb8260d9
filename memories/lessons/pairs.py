"""Merging, linking and flagging classified pairs of memories."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Q

from memories.access.actors import Actor
from memories.lessons.contradictions import between, flag
from memories.lessons.digests import pair_digest
from memories.lessons.status import merge
from memories.models import Bank, Contradiction, Distinction, Link, Memory
from memories.rules.confidence import trust
from memories.rules.conflicts import Classification, Relation


class Classed(NamedTuple):
    other: Memory
    found: Classification


def apply(actor: Actor, memory: Memory, classed: Iterable[Classed]) -> Counter[str]:
    """Act on the pairs that have not changed since they were classified. Needs the bank's write lock."""
    tally: Counter[str] = Counter()
    for other, found in sorted(classed, key=lambda pair: pair.found.relation != Relation.DUPLICATE):
        if found.relation == Relation.UNRELATED and memory.revision == 1:
            continue
        a, b = _unchanged(memory), _unchanged(other)
        if not a or not b:
            continue
        if found.relation == Relation.CONTRADICTION:
            tally["contradictions_found"] += _flag(a, b, found)
            continue
        _unflag(a, b)
        if found.relation == Relation.DUPLICATE and a.domain == b.domain:
            tally["duplicates_merged"] += _merge(actor, a, b, found.reason)
        elif found.relation != Relation.UNRELATED:
            tally["links_made"] += _link(actor, *((b, a) if found.reverse else (a, b)), found)
    return tally


def resume_deferred(bank: Bank) -> None:
    """Re-queue each deferred memory that is no longer the less trusted side of an open contradiction."""
    deferred = Memory.of(bank).filter(status=Memory.Status.ACTIVE, deferred=True)
    freed = [memory.id for memory in deferred if not _is_withheld(memory)]
    Memory.objects.filter(id__in=freed).update(deferred=False, examined=False)


def _flag(a: Memory, b: Memory, found: Classification) -> bool:
    """Open a review, or defer it if either memory is already the less trusted one of another open pair.

    The queue then grows with the number of doubtful memories, not of their pairs.
    """
    withheld = [] if between(a, b).exists() else [memory.id for memory in (a, b) if _is_withheld(memory)]
    if withheld:
        Memory.objects.filter(id__in=withheld).update(deferred=True)
        return False
    return flag(a, b, reason=found.reason, score=found.score)


def _is_withheld(memory: Memory) -> bool:
    pairs = Contradiction.awaiting(memory.bank).filter(Q(a=memory) | Q(b=memory)).select_related("a", "b")
    return any(min(pair.a, pair.b, key=trust) == memory for pair in pairs)


def _unchanged(memory: Memory) -> Memory | None:
    return Memory.objects.filter(id=memory.id, revision=memory.revision, status=Memory.Status.ACTIVE).first()


def _unflag(a: Memory, b: Memory) -> None:
    """Delete the pair's open review, unless a caller declared the contradiction with a link."""
    declared = Link.objects.filter(source__in=[a, b], target__in=[a, b], kind=Link.Kind.CONTRADICTS)
    if not declared.exists():
        between(a, b).filter(status=Contradiction.Status.OPEN).delete()


def _merge(actor: Actor, a: Memory, b: Memory, reason: str) -> bool:
    kept_apart = Distinction.objects.filter(
        Q(memory=a, other=b) | Q(memory=b, other=a), texts=pair_digest(a, b)
    )
    if kept_apart.exists() or between(a, b).exists():
        return False
    loser, winner = sorted((a, b), key=trust)
    if loser.pinned or loser.always:
        return False
    for pair in Contradiction.awaiting(actor.bank).filter(Q(a=loser) | Q(b=loser)):
        flag(winner, pair.b if pair.a == loser else pair.a, reason=pair.reason, score=pair.score)
    merge(actor, loser, into=winner, note=reason)
    return True


def _link(actor: Actor, source: Memory, target: Memory, found: Classification) -> bool:
    kind = Link.Kind.REFINES if found.relation == Relation.REFINES else Link.Kind.ENTAILS
    defaults = {**actor.stamp, "confidence": found.score}
    return Link.objects.get_or_create(source=source, target=target, kind=kind, defaults=defaults)[1]
