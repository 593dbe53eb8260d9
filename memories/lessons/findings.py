"""What runs have in common: their stored findings, tallied by signature."""

import json
from collections import defaultdict
from collections.abc import Collection

from django.db import connection

from memories.models import Bank, Memory
from memories.outcomes.baselines import baseline
from memories.rules import lessons

SUPPORTS = """
    WITH tally AS (
        SELECT f.signature, f.variant, count(*) AS runs,
            count(DISTINCT coalesce(nullif(t.task_id, ''), t.source_task_id::text, t.id::text)) AS tasks,
            count(*) FILTER (WHERE t.outcome = 'success') AS successes,
            count(*) FILTER (WHERE t.outcome = 'failure') AS failures,
            count(*) FILTER (WHERE f.details -> 'resent' = 'true') AS repeated,
            count(*) FILTER (WHERE f.details -> 'rejected' = 'true') AS rejected,
            coalesce(max(f.details ->> 'hazard'), '') AS hazard,
            max(t.created_at) AS latest,
            (array_agg(f.id ORDER BY t.created_at))[1] AS earliest
        FROM memories_finding f JOIN memories_trajectory t ON t.id = f.trajectory_id
        WHERE f.bank_id = %s AND f.domain = %s AND f.signature = ANY(%s) AND NOT f.echo
        GROUP BY f.signature, f.variant
    )
    SELECT tally.signature, f.kind, latest, f.details::text,
        tally.variant, runs, tasks, successes, failures, repeated, rejected, hazard
    FROM tally JOIN memories_finding f ON f.id = earliest ORDER BY tally.variant
"""


def compose_lessons(bank: Bank, domain: str, signatures: Collection[str]) -> dict[str, lessons.Lesson]:
    """Compose a lesson for each signature from all the domain's findings, if they are enough for one."""
    if not signatures:
        return {}
    supports, latest_runs = defaultdict(list), defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(SUPPORTS, [bank.id, domain, list(signatures)])
        names = [column.name for column in cursor.description]
        for row in cursor.fetchall():
            counts = dict(zip(names, row, strict=True))
            signature, kind, latest = (counts.pop(name) for name in ("signature", "kind", "latest"))
            supports[signature, kind].append(
                lessons.Support(**counts | {"details": json.loads(counts["details"])})
            )
            latest_runs[signature].append(latest)
    composed = {}
    for (signature, kind), found in supports.items():
        # A tool sequence must beat the domain's success rate as of its latest run, not as of today.
        base_rate = baseline(bank, domain, before=max(latest_runs[signature])) if kind == "sequence" else 0.5
        if lesson := lessons.compose(kind, found, base_rate=base_rate):
            composed[signature] = lesson
    return composed


def evidence_for(memory: Memory) -> str:
    """Return a rule-made lesson's counts, or "" if its content is no longer what the rules would write."""
    lesson = compose_lessons(memory.bank, memory.domain, [memory.signature]).get(memory.signature)
    return evidence_if_same(lesson, memory) if lesson else ""


def evidence_if_same(lesson: lessons.Lesson, memory: Memory) -> str:
    """Return the lesson's counts if the memory still gives the advice that they are about, or else ""."""
    return lesson.evidence if (lesson.kind, lesson.content) == (memory.kind, memory.content) else ""
