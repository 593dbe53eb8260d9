from collections.abc import Iterable
from uuid import UUID

from django.db.models import QuerySet

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.errors import Invalid
from memories.lessons.contradictions import flag
from memories.models import Link, Memory
from memories.outcomes.figures import refigure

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
        link, created = Link.objects.get_or_create(
            source=source, target=target, kind=kind, defaults={**actor.stamp, "confidence": confidence}
        )
        if created:
            refigure([target.id])
            audit.record(actor, "memory.linked", source, target_id=str(target.id), kind=kind)
        if created and kind == Link.Kind.CONTRADICTS:
            flag(source, target, reason=f"Marked as contradicting by {actor.name}.", score=confidence)
    return link, created
