from collections.abc import Iterable
from contextlib import AbstractContextManager
from uuid import UUID

from django.db.models import QuerySet

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.errors import Invalid
from memories.lessons.contradictions import between, flag
from memories.models import Contradiction, Link, Memory
from memories.outcomes.figures import refiguring, trials_of
from memories.outcomes.pools import CARRYING_LINKS, family

# Starts the digest of a proposed standing rule, which may have the very text of its lesson.
PROPOSED = "rule "


def proposals_from(lesson_ids: Iterable[UUID]) -> QuerySet[Memory]:
    return Memory.objects.filter(digest__startswith=PROPOSED, links_out__target__in=lesson_ids).distinct()


def link_memories(
    actor: Actor, source_id: UUID | str, *, target_id: UUID, kind: str, confidence: float = 1
) -> tuple[Link, bool]:
    """Return the link, and whether it is new. A `contradicts` link also opens a review."""
    with writing(actor.bank):
        source, target = Memory.of(actor.bank).find(source_id), Memory.of(actor.bank).find(target_id)
        if source == target:
            raise Invalid("target_id: A memory cannot be linked to itself.")
        with _carrying(source, kind):
            link, created = Link.objects.get_or_create(
                source=source, target=target, kind=kind, defaults={**actor.stamp, "confidence": confidence}
            )
        if created:
            audit.record(actor, "memory.linked", source, target_id=str(target.id), kind=kind)
        if created and kind == Link.Kind.CONTRADICTS:
            flag(source, target, reason=f"Marked as contradicting by {actor.name}.", score=confidence)
    return link, created


def delete_link(link: Link) -> None:
    with _carrying(link.source, link.kind):
        link.delete()
    if link.kind == Link.Kind.CONTRADICTS:
        between(link.source, link.target).filter(status=Contradiction.Status.OPEN).delete()
        # If they really do contradict, consolidation flags them again.
        Memory.objects.filter(id=link.source_id).update(examined=False)


def _carrying(source: Memory, kind: str) -> AbstractContextManager[None]:
    return refiguring(source.bank_id, trials_of(family([source.id])) if kind in CARRYING_LINKS else ())
