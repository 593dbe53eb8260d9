"""Removing an erased customer's private words from the rows that remain.

A lesson that other runs support is kept, with its history and reviews, but may quote the customer. A word
is private if it is in the customer's conversations and in no other run.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast, Concat
from pydantic import BaseModel

from memories.db.locks import require_lock, require_no_lock
from memories.embedding.store import store_terms
from memories.lessons.links import proposals_from
from memories.models import (
    Bank,
    Contradiction,
    Distinction,
    Finding,
    Label,
    Link,
    Matts,
    Memory,
    MemoryVector,
    Outcome,
    Recording,
    Revision,
    Source,
    Span,
    Term,
    Trajectory,
)
from memories.models.evidence import DESCRIBED
from memories.outcomes.credit import task_name
from memories.outcomes.pools import family
from memories.privacy.subjects import RUN_TEXTS, Dossier
from memories.privacy.vocabulary import (
    own_words,
    without_injected_words,
    without_words,
    words_in,
)
from memories.rules.text import FUNCTION_WORDS

WORDS = ("title", "description", "content", "context", "tags")

Place = tuple[QuerySet[Any], Sequence[str]]


class Quotations(BaseModel):
    """The private words, and the rows that may have them. It is stored while an erasure is under way."""

    private: set[str] = set()
    lessons: set[UUID]
    """Written from the customer's runs, or derived from such."""
    shown: set[UUID]
    """The memories that the customer's receipts showed."""
    examples: set[UUID]
    """The customer's, which other runs may have been shown."""
    tasks: set[str]
    groups: set[UUID]
    near: set[UUID] = set()
    """The lessons, and those that were merged or compared with them."""
    echoing_runs: set[UUID] = set()


def find_quotations(dossier: Dossier) -> Quotations:
    """Find the private words. This may read every run."""
    require_no_lock()
    bank, runs = dossier.bank, dossier.runs
    examples = _ids(Memory.objects.filter(trajectory__in=runs), "id")
    found = Quotations(
        lessons=_lessons_from(dossier),
        shown={memory for ids in dossier.receipts.values_list("memory_ids", flat=True) for memory in ids},
        examples={pk for pk in examples if bank.retrieval_set.filter(memory_ids__contains=[pk]).exists()},
        tasks={task_name(task, "") for task in runs.values_list("task_id", flat=True) if task},
        groups=_ids(runs, "matts"),
    )
    found.near = _near(found.lessons)
    texts = (row for rows, names in _places(bank, found) for row in rows.values_list(*names))
    found.private = ({word for row in texts for word in words_in(row)} & dossier.words()) - FUNCTION_WORDS
    _drop_shared_words(dossier, found)
    found.lessons |= _ids(Source.objects.filter(trajectory__in=found.echoing_runs), "memory")
    found.near = _near(found.lessons)
    return found


def remove_quotations(bank: Bank, found: Quotations) -> int:
    """Erase the private words, and return how many lessons need a new vector. Delete the dossier first."""
    require_lock(bank.id)
    private = found.private - words_in(list(_composed_from_others(found.lessons).values_list(*WORDS)))
    private -= words_in(list(_taught_by_others(found).values_list("title", "content", "context")))
    if not private:
        return 0
    lessons = Memory.objects.filter(id__in=found.lessons)
    reworded = [lesson.id for lesson in lessons if private & words_in([getattr(lesson, n) for n in WORDS])]
    for place in _places(bank, found):
        _rewrite(place, lambda value: without_words(value, private))
    MemoryVector.objects.filter(owner__in=reworded).delete()
    Term.objects.filter(memory__in=reworded).delete()
    store_terms(lessons.filter(id__in=reworded))

    runs = Trajectory.objects.filter(id__in=found.echoing_runs)
    _rewrite((runs, ["task", "verdict_reasoning"]), lambda value: without_words(value, private))
    recordings = Recording.objects.filter(trajectory__in=runs)
    _rewrite((recordings, ["data", "metadata"]), lambda value: without_injected_words(value, private))
    _rewrite((recordings, ["insights"]), lambda value: _insights_without(value, private))
    verdicts = bank.verdict_set.filter(trajectory__in=runs)
    _rewrite((verdicts, ["reasoning"]), lambda value: without_words(value, private))
    spans = Span.objects.filter(trace__bank=bank, data__iregex="|".join(private))
    _rewrite((spans, ["data"]), lambda data: json.dumps(without_injected_words(json.loads(data), private)))
    return len(reworded)


def _lessons_from(dossier: Dossier) -> set[UUID]:
    """Return the lessons written from the customer's runs, and the lessons derived from those."""
    memories, runs = Memory.of(dossier.bank), dossier.runs
    sources = Source.of(dossier.bank)
    found = _ids(sources.filter(trajectory__in=runs), "memory")
    found |= _ids(sources.filter(trajectory=None, source_task__in=runs.values("source_task")), "memory")
    # A synthesis reads more runs than it cites.
    drawn = sources.filter(shared=True, memory__origin="llm", memory__domain__in=runs.values("domain"))
    found |= _ids(drawn, "memory")
    signatures = Finding.objects.filter(trajectory__in=runs).values("signature")
    found |= _ids(memories.filter(signature__in=signatures), "id")
    found |= _ids(Contradiction.objects.filter(Q(a__in=found) | Q(b__in=found)), "merged")
    found |= _ids(proposals_from(found), "id")
    return found | _ids(Link.objects.filter(target__in=found, kind=Link.Kind.DERIVED_FROM), "source")


def _near(lessons: set[UUID]) -> set[UUID]:
    merged = family(lessons)
    pairs = Contradiction.objects.filter(Q(a__in=merged) | Q(b__in=merged))
    parted = Distinction.objects.filter(other__in=merged)
    return merged | _ids(pairs, "a") | _ids(pairs, "b") | _ids(parted, "memory")


def _places(bank: Bank, found: Quotations) -> list[Place]:
    lessons, near = found.lessons, found.near
    outcomes = Outcome.of(bank).filter(DESCRIBED, Q(task__in=found.tasks) | Q(memory__in=near | found.shown))
    return [
        (Memory.objects.filter(id__in=found.examples), WORDS),
        (Memory.objects.filter(id__in=lessons), WORDS),
        (Revision.objects.filter(memory__in=lessons), WORDS),
        (Memory.objects.filter(id__in=near), ["retired_reason", "hold_reason"]),
        (Revision.objects.filter(memory__in=near), ["note"]),
        (Contradiction.objects.filter(Q(a__in=near) | Q(b__in=near)), ["reason", "note", "undo"]),
        (Label.of(bank).filter(is_lesson=True), ["text"]),
        (outcomes, ["description", "context"]),
        (Matts.objects.filter(id__in=found.groups), ["task"]),
    ]


def _drop_shared_words(dossier: Dossier, found: Quotations) -> None:
    """Drop from `found.private` the words that other runs use, in one pass over those runs.

    A run that has a private word only in an injected lesson is added to `found.echoing_runs`. Common words
    drop out in the first batch, and Postgres searches for the rest.
    """
    text = Concat(*(Cast(name, TextField()) for name in RUN_TEXTS), output_field=TextField())
    others = Trajectory.of(dossier.bank).exclude(id__in=dossier.runs).alias(text=text).order_by("id")
    after = UUID(int=0)
    while found.private:
        matching = others.filter(id__gt=after, text__iregex="|".join(found.private))
        if not (rows := list(matching.values_list("id", *RUN_TEXTS)[:20])):
            return
        for run_id, *texts in rows:
            found.private -= own_words(texts)
            if found.private & words_in(texts):
                found.echoing_runs.add(run_id)
        after = rows[-1][0]


def _composed_from_others(lessons: set[UUID]) -> QuerySet[Memory]:
    """Return the lessons that rules wrote from the remaining runs. No word in them is private."""
    by_rules = Memory.objects.filter(id__in=lessons, origin=Memory.Origin.RULE, edited=False)
    sources = Source.objects.filter(memory=OuterRef("pk"), withdrawn=False, shared=False)
    return by_rules.filter(Q(approved=False, pinned=False) | Q(signature=""), Exists(sources))


def _taught_by_others(found: Quotations) -> QuerySet[Memory]:
    """Return the lessons that another run taught word for word, without seeing the customer's words."""
    sources = Source.objects.filter(memory__in=found.lessons, shared=False, withdrawn=False)
    unaided = sources.exclude(trajectory=None).exclude(trajectory__in=found.echoing_runs)
    return Memory.objects.filter(id__in=unaided.values("memory"), edited=False, signature="")


def _insights_without(insights: list[dict[str, Any]], words: set[str]) -> list[dict[str, Any]]:
    return [insight | {"details": without_words(insight["details"], words)} for insight in insights]


def _rewrite(place: Place, change: Callable[[Any], Any]) -> None:
    rows, names = place
    for pk, *values in rows.values_list("pk", *names):
        if (changed := [change(value) for value in values]) != values:
            rows.model._default_manager.filter(pk=pk).update(**dict(zip(names, changed, strict=True)))


def _ids(rows: QuerySet[Any], name: str) -> set[UUID]:
    return set(rows.values_list(name, flat=True)) - {None}
