"""Recomputing memories' stored figures from their outcomes and sources. Needs the bank's write lock."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from uuid import UUID

from django.db import connection
from django.db.models import F
from django.utils import timezone

from memories.models import Link, Memory, Outcome
from memories.rules.confidence import Evidence, Figures, compute_figures

CARRYING_LINKS = (Link.Kind.DERIVED_FROM, Link.Kind.USES, Link.Kind.APPLIES)

RECOUNT = """
    WITH RECURSIVE affected AS (
        SELECT id, merged_into_id FROM memories_memory WHERE id = ANY(%s)
        UNION SELECT m.id, m.merged_into_id FROM affected a JOIN memories_memory m ON m.id = a.merged_into_id
    ), pooled AS (
        SELECT id AS head, id FROM affected
        UNION SELECT p.head, m.id FROM pooled p JOIN memories_memory m ON m.merged_into_id = p.id
    ), counted AS (
        SELECT head, count(DISTINCT coalesce(s.trajectory_id, s.id)) AS sources
        FROM pooled LEFT JOIN memories_source s ON s.memory_id = pooled.id AND NOT s.withdrawn GROUP BY head
    )
    UPDATE memories_memory SET source_count = sources, supported_at = coalesce(%s, supported_at)
    FROM counted WHERE id = head
"""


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


def reached_by(memory_ids: Collection[UUID]) -> set[UUID]:
    """Every memory whose figures depend on these."""
    pooled = with_survivors(memory_ids)
    links = Link.objects.filter(source__in=pool(pooled), kind__in=CARRYING_LINKS)
    return pooled | with_survivors(links.values_list("target", flat=True))


def refigure(memory_ids: Collection[UUID]) -> None:
    """Recompute the figures of these memories, and of all that depend on them."""
    store_figures(reached_by(memory_ids))


def store_figures(memory_ids: Iterable[UUID]) -> None:
    for memory_id in sorted(memory_ids):
        Memory.objects.filter(pk=memory_id).update(**asdict(figures_of(memory_id)))


def figures_of(memory_id: UUID) -> Figures:
    own = pool([memory_id])
    users = Link.objects.filter(target__in=own, kind__in=CARRYING_LINKS).values_list("source", flat=True)
    rows = Outcome.objects.filter(memory__in=own | pool(with_survivors(users))).values_list(
        "memory", "trial", "task", "success", F("impact") * F("verdict_confidence"), "baseline", "occurred_at"
    )
    evidence = (Evidence(*row, linked=owner not in own) for owner, *row in rows)  # type: ignore[misc]
    return compute_figures(evidence, now=timezone.now())


def recount_sources(memory_ids: Collection[UUID], *, supported: bool = False) -> None:
    """Recount sources, each run once across merged memories. `supported` also sets `supported_at` to now."""
    if memory_ids:
        with connection.cursor() as cursor:
            cursor.execute(RECOUNT, [list(memory_ids), timezone.now() if supported else None])
