"""Finding the worked examples for a task, through the tasks that are nearest to it."""

from collections.abc import Sequence
from uuid import UUID

from django.utils import timezone

from memories.db.sql import fetch
from memories.lessons.shared_words import unshared
from memories.models import Bank, Memory
from memories.retrieve.search import Bearings
from memories.rules import domains, terms
from memories.rules.examples.choosing import Offer, Stored, rank
from memories.rules.relevance import FOREIGN_FLOOR
from memories.schemas.inputs import Query

# Masking may leave some illegible, so this many more than are asked for are looked at.
SPARE = 2

# An example names one domain's tools, so it is not given to a sibling domain as a lesson is.
EXAMPLES = f"""
    SELECT {", ".join(Stored._fields)} FROM memories_memory m
    WHERE (source_task_id = ANY(%(tasks)s::uuid[]) OR id = ANY(%(shown)s::uuid[]))
        AND kind = 'example' AND %(agent)s IN ('', agent)
        AND (%(anywhere)s OR domain = ANY(%(lineage)s) OR starts_with(domain, %(below)s))
        AND (%(own_task)s = ''
            OR %(own_task)s <> (SELECT task_id FROM memories_trajectory WHERE id = m.trajectory_id))
"""


def find_examples(
    bank: Bank, query: Query, bearings: Bearings, shown: Sequence[UUID]
) -> tuple[list[Offer], list[Offer]]:
    """Return the examples to serve if there is room, best first, and all that were looked at."""
    tasks = bearings.similar_tasks if query.trigger == "task" else {}
    is_wanted = query.examples and query.kind in (None, "example") and not query.tags
    if bank.settings.examples == "off" or not is_wanted or not (tasks or (shown and query.repeat)):
        return [], []
    params = {
        "tasks": list(tasks),
        "shown": list(shown),
        "agent": query.from_agent,
        "anywhere": query.scope == "bank" or not query.domain,
        "lineage": domains.lineage(query.domain),
        "below": f"{query.domain}.",
        "own_task": query.task_id if query.exclude_own_task else "",
    }
    found: dict[UUID, Stored] = {row.id: row for row in fetch(EXAMPLES, params, into=Stored)}
    near = [row for row in found.values() if _is_readable(row, bearings)]
    ranked = rank(bearings.text, near, tasks, timezone.now())
    best = [offer for offer in ranked if not offer.refusal][: query.examples + SPARE]
    seen = [Offer.of(found[pk]) for pk in shown if pk in found]
    repeated = [offer for offer in seen if query.repeat and offer.stored.status == "active"]
    _mask(bank, [*repeated, *best])
    for offer in best:
        offer.refusal = "" if offer.is_legible else "Masking leaves too little of it."
    best = [offer for offer in best if not offer.refusal]
    # What was shown before keeps its place among the best, so that no worse one takes it on a later turn.
    new = [offer for offer in best[: query.examples] if not any(map(offer.is_like, seen))]
    return [*repeated, *new][: query.examples], ranked


def entry_of(example: Memory) -> str:
    """Return the example as it would be served now, or "" if masking leaves too little of it."""
    offer = Offer.of(Stored(*(getattr(example, name) for name in Stored._fields)))
    _mask(example.bank, [offer])
    return offer.entry if offer.is_legible else ""


def _mask(bank: Bank, offers: Sequence[Offer]) -> None:
    if bank.settings.examples != "verbatim":
        hidden = unshared(bank.id, {word for offer in offers for word in offer.masked.guarded})
        for offer in offers:
            offer.mask(hidden.intersection(offer.masked.guarded))


def _is_readable(example: Stored, bearings: Bearings) -> bool:
    """To an English model, all text in another script looks alike. Such tasks must share their wording."""
    return not bearings.is_unreadable or terms.covered(bearings.text, example.title) >= FOREIGN_FLOOR
