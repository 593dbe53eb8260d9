"""What runs have in common: their stored findings, tallied by signature."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from memories.db.sql import fetch
from memories.models import Bank, Memory
from memories.models.tallies import LESSON
from memories.outcomes.baselines import baseline
from memories.rules import lessons

# Rarer variants of a signature only count as other ways past its error.
MOST_VARIANTS = 100

SUPPORTS = f"""
    SELECT wanted, earliest.kind, (SELECT max(run_at) FROM memories_finding WHERE fix = tally.fix), rest,
        earliest.variant, runs, tasks, successes, failures, repeated, earliest.details, rejected, (
            SELECT coalesce(max(details ->> 'hazard'), '') FROM memories_finding
            WHERE fix = tally.fix AND details ? 'hazard'
        )
    FROM unnest(%(signatures)s::text[]) wanted, LATERAL (
        SELECT fix, sum(count) AS runs, sum(tasks) AS tasks, sum(successes) AS successes,
            sum(failures) AS failures, sum(repeated) AS repeated, sum(rejected) AS rejected,
            (sum(sum(count)) OVER rarer)::bigint AS rest
        FROM memories_fixtally
        WHERE lesson = {LESSON.format(bank="%(bank)s::uuid", domain="%(domain)s::text", signature="wanted")}
        GROUP BY fix HAVING sum(count) > 0
        WINDOW rarer AS (ORDER BY sum(count) DESC, fix ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
        ORDER BY runs DESC, fix LIMIT %(most)s
    ) tally, LATERAL (
        SELECT kind, variant, details FROM memories_finding WHERE fix = tally.fix ORDER BY run_at LIMIT 1
    ) earliest
    ORDER BY earliest.variant
"""


def compose_lessons(bank: Bank, domain: str, signatures: Collection[str]) -> dict[str, lessons.Lesson]:
    """Compose a lesson for each signature from all the domain's findings, if they are enough for one."""
    if not signatures:
        return {}
    found = defaultdict(list)
    asked = {"bank": bank.id, "domain": domain, "signatures": list(set(signatures)), "most": MOST_VARIANTS}
    for signature, kind, latest, rest, *support in fetch(SUPPORTS, asked):
        found[signature, kind].append((latest, rest or 0, lessons.Support(*support)))
    rate_before = cache(lambda moment: baseline(bank, domain, before=moment))
    composed = {}
    for (signature, kind), rows in found.items():
        times, rests, supports = zip(*rows, strict=True)
        # A tool sequence must beat the domain's success rate as of its latest run, not as of today.
        base_rate = rate_before(max(times)) if kind == "sequence" else 0.5
        if lesson := lessons.compose(kind, supports, base_rate=base_rate, others=min(rests)):
            composed[signature] = lesson
    return composed


def evidence_for(memory: Memory) -> str:
    """Return a rule-made lesson's counts, or "" if its content is no longer what the rules would write."""
    lesson = compose_lessons(memory.bank, memory.domain, [memory.signature]).get(memory.signature)
    return evidence_if_same(lesson, memory) if lesson else ""


def evidence_if_same(lesson: lessons.Lesson, memory: Memory) -> str:
    """Return the lesson's counts if the memory still gives the advice that they are about, or else ""."""
    return lesson.evidence if (lesson.kind, lesson.content) == (memory.kind, memory.content) else ""
