"""Keeping memories' figures as if they were recomputed from all their outcomes and sources.

A block that changes which outcomes or sources count for a memory names the runs concerned. What those runs
gave each memory is read before and after, and the difference is booked. So the cost follows the change, and
not the history. All of it needs the bank's write lock. Two such blocks must not cover the same change.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from itertools import islice
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from memories.db.locks import require_lock
from memories.db.sql import as_json, fetch
from memories.models import Link, Memory, Outcome, Source
from memories.outcomes.balances import Changes, book
from memories.outcomes.pools import CARRYING_LINKS, family, pool
from memories.rules.confidence import Evidence, Figures, Sums, added, sums_by_task

TRIALS_AT_ONCE = 2000

# Subqueries stand where joins would, since Postgres guesses a recursion's size far too high to use an index.
_SURVIVOR = "(SELECT merged_into_id FROM memories_memory WHERE id = {}.id)"
_DUPLICATES = "unnest(ARRAY(SELECT id FROM memories_memory WHERE merged_into_id = {}.id))"

# Each recursion starts from an array, too. Chained, their guesses multiply, and so do their hash tables.
REACHED = f"""
    WITH RECURSIVE above(id) AS (
        SELECT owner UNION SELECT {_SURVIVOR.format("above")} FROM above WHERE id IS NOT NULL
    ), family(id) AS (
        SELECT unnest(ARRAY(TABLE above)) UNION SELECT {_DUPLICATES.format("family")} FROM family
    ), linked(id) AS (
        SELECT unnest(ARRAY(
            SELECT target_id FROM memories_link
            WHERE source_id = ANY(ARRAY(TABLE family)) AND kind = ANY(%(carrying)s)
        )) UNION SELECT {_SURVIVOR.format("linked")} FROM linked WHERE id IS NOT NULL
    )
    SELECT ARRAY(TABLE above), ARRAY(TABLE linked)
"""
EVIDENCE = f"""
    WITH found AS (
        SELECT o.* FROM unnest(%(trials)s::text[]) wanted, LATERAL (
            SELECT * FROM memories_outcome WHERE trial = wanted OFFSET 0) o WHERE bank_id = %(bank)s
    ), reach AS MATERIALIZED (
        SELECT * FROM unnest(ARRAY(SELECT DISTINCT memory_id FROM found)) owner,
            LATERAL ({REACHED}) reached(above, linked)
    )
    SELECT reached.id, trial, task, success, impact * verdict_confidence, baseline, occurred_at, is_linked
    FROM found JOIN reach ON owner = memory_id,
        LATERAL (SELECT unnest(above), false UNION ALL SELECT unnest(linked), true) reached(id, is_linked)
    WHERE reached.id IS NOT NULL
"""
STORE = f"""
    UPDATE memories_memory m SET ({", ".join(field.name for field in fields(Figures))}) = (
        SELECT {", ".join(field.name for field in fields(Figures))}
        FROM jsonb_populate_record(NULL::memories_memory, %(figures)s -> m.id::text)
    ), last_used_at = (
        WITH RECURSIVE pool(id) AS (SELECT m.id UNION SELECT {_DUPLICATES.format("pool")} FROM pool)
        SELECT max((SELECT max(occurred_at) FROM memories_outcome WHERE memory_id = pool.id)) FROM pool
    ) WHERE id = ANY(%(memories)s::uuid[]) RETURNING 1
"""
SUPPORTED = f"""
    WITH RECURSIVE supported(source, id) AS (
        SELECT wanted, unnest(ARRAY(
            SELECT memory_id FROM memories_source WHERE wanted IN (trajectory_id, id) AND NOT withdrawn
        )) FROM unnest(%(sources)s::uuid[]) wanted
        UNION SELECT source, {_SURVIVOR.format("supported")} FROM supported WHERE id IS NOT NULL
    )
    SELECT id FROM supported WHERE id IS NOT NULL
"""
RECOUNT = """
    UPDATE memories_memory SET source_count = greatest(0, source_count + (%(gains)s ->> id::text)::int)
    WHERE id = ANY(%(memories)s::uuid[]) RETURNING 1
"""


@contextmanager
def refiguring(bank_id: UUID, trials: Iterable[str]) -> Iterator[None]:
    """For a block that changes these trials' outcomes, or which memories those reach."""
    require_lock(bank_id)
    trials = list(set(trials))
    before = _sums(bank_id, trials)
    yield
    after = _sums(bank_id, trials)
    changes = {
        memory: _difference(after.get(memory, {}), before.get(memory, {})) for memory in {*before, *after}
    }
    _store(changes)


@contextmanager
def recounting(sources: Iterable[UUID]) -> Iterator[None]:
    """The same for sources. Name each by its run's id, or by its own if it has no run."""
    require_lock()
    asked = {"sources": list(set(sources))}
    before = Counter(fetch(SUPPORTED, asked) if asked["sources"] else ())
    yield
    after = Counter(fetch(SUPPORTED, asked) if asked["sources"] else ())
    after.subtract(before)
    if gains := {memory: gain for (memory,), gain in after.items() if gain}:
        fetch(RECOUNT, {"gains": as_json(gains), "memories": list(gains)})


@contextmanager
def regrouping(memory: Memory, *, into: Memory | None = None) -> Iterator[None]:
    """Both, for a block that merges a memory, takes it out of a merge or deletes it."""
    own, links = pool([memory.id]), Link.objects.filter(kind__in=CARRYING_LINKS)
    moved = own | family(links.filter(target__in=own).values_list("source", flat=True))
    if links.filter(source__in=own).exists():
        moved |= family([memory.id, *([into.id] if into else [])])
    with (
        refiguring(memory.bank_id, trials_of(moved)),
        recounting(names_of(Source.objects.filter(memory__in=own))),
    ):
        yield


def trials_of(memory_ids: Collection[UUID]) -> Iterable[str]:
    return Outcome.objects.filter(memory__in=memory_ids).values_list("trial", flat=True)


def names_of(sources: QuerySet[Source]) -> Iterable[UUID]:
    return sources.values_list(Coalesce("trajectory", "id"), flat=True)


def age(memory_ids: Iterable[UUID]) -> None:
    """Bring figures up to today: outcomes lose weight even when nothing is reported."""
    require_lock()
    _store({memory: {} for memory in memory_ids})


def enter(bank_id: UUID, trials: Collection[str]) -> None:
    """Book outcomes that came with their figures, from an export or an earlier release. Do it only once."""
    require_lock(bank_id)
    book(_sums(bank_id, trials))


def enter_all(bank_id: UUID) -> None:
    outcomes = Outcome.objects.filter(bank=bank_id)
    trials = outcomes.values_list("trial", flat=True).distinct().iterator(TRIALS_AT_ONCE)
    for number, batch in enumerate(iter(lambda: list(islice(trials, TRIALS_AT_ONCE)), [])):
        if number.bit_count() == 1:  # within one transaction, plans made for empty tables would stay
            connection.cursor().execute("ANALYZE memories_balance, memories_taskbalance")
        enter(bank_id, batch)


def _sums(bank_id: UUID, trials: Collection[str]) -> Changes:
    evidence = defaultdict(list)
    asked = {"bank": bank_id, "trials": list(trials), "carrying": list(map(str, CARRYING_LINKS))}
    for memory, *outcome in fetch(EVIDENCE, asked) if trials else ():
        evidence[memory].append(Evidence(*outcome))
    return {memory: sums_by_task(outcomes) for memory, outcomes in evidence.items()}


def _difference(after: Mapping[str, Sums], before: Mapping[str, Sums]) -> dict[str, Sums]:
    pairs = {task: (after.get(task, Sums()), before.get(task, Sums())) for task in {*after, *before}}
    return {task: added(Sums(), new, old) for task, (new, old) in pairs.items() if new != old}


def _store(changes: Changes) -> None:
    if changes:
        figures = {memory: asdict(found) for memory, found in book(changes).items()}
        fetch(STORE, {"figures": as_json(figures), "memories": list(figures)})
