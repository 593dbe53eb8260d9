"""Which memories share their outcomes and sources. A merge moves no rows: figures follow `merged_into`."""

from collections.abc import Iterable
from uuid import UUID

from memories.models import Link, Memory

CARRYING_LINKS = (Link.Kind.DERIVED_FROM, Link.Kind.USES, Link.Kind.APPLIES)


def pool(memory_ids: Iterable[UUID]) -> set[UUID]:
    """These memories and all that were merged into them, however indirectly."""
    found = frontier = set(memory_ids)
    while frontier:
        frontier = set(Memory.objects.filter(merged_into__in=frontier).values_list("id", flat=True)) - found
        found = found | frontier
    return found


def with_survivors(memory_ids: Iterable[UUID]) -> set[UUID]:
    """These memories and all that they were merged into."""
    found = frontier = set(memory_ids)
    while frontier:
        merged = Memory.objects.filter(id__in=frontier, status=Memory.Status.MERGED)
        frontier = set(merged.values_list("merged_into", flat=True)) - found
        found = found | frontier
    return found


def family(memory_ids: Iterable[UUID]) -> set[UUID]:
    """All the memories that are merged with these, in either direction. A link from one carries for all."""
    return pool(with_survivors(memory_ids))
