"""Decisions that were made in review: how each reads, and the list of them."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memories.access.actors import Actor
from memories.access.naming import Name, names_in
from memories.models import Contradiction, Event, Memory
from memories.review.memory_decisions import REVIEWED, standing_decision
from memories.review.pair_decisions import RESOLVED
from memories.review.queue import Item
from memories.rules.text import shorten
from memories.views.base import page
from memories.views.listing import paginate

PAIR_SENTENCES = {
    "keep_a": "Kept {} and retired {}.",
    "keep_b": "Kept {1} and retired {0}.",
    "keep_both": "Kept both {} and {}.",
    "merge": "Merged {} and {}.",
    "retire_both": "Retired both {} and {}.",
}


class Decided(NamedTuple):
    event: Event
    sentence: str
    names: list[Name]
    version: str
    """That of the decision if it still stands, or else ""."""


@page()
def history(request: HttpRequest, actor: Actor) -> HttpResponse:
    events = Event.of(actor.bank).filter(action__in=[RESOLVED, REVIEWED])
    shown = paginate(request, events.order_by("-created_at", "id"))
    names, targets = names_in(actor, shown), [event.target_id for event in shown]
    items: dict[object, Item] = {
        **Contradiction.of(actor.bank).select_related("a", "b").in_bulk(targets),
        **Memory.of(actor.bank).in_bulk(targets),
    }
    rows = [_decided(event, items.get(event.target_id), names[event.id]) for event in shown]
    return TemplateResponse(request, "review/history.html", {"page": shown, "rows": rows})


def version_of(item: Item) -> str:
    """The time of the item's current decision, or "" if it has none."""
    if isinstance(item, Contradiction):
        return item.decided_at.isoformat() if item.decided_at else ""
    decision = standing_decision(item)
    return decision.created_at.isoformat() if decision else ""


def announcement(item: Item) -> str:
    """A sentence that states the item's current decision, or "" if it has none."""
    if isinstance(item, Contradiction):
        return PAIR_SENTENCES.get(item.decision, "").format(*_told_apart(item.a, item.b))
    decision = standing_decision(item)
    return _on_one(decision).format(f"“{item.title}”") if decision else ""


def _decided(event: Event, item: Item | None, names: list[Name]) -> Decided:
    if isinstance(item, Contradiction):
        quoted, stands = (
            _told_apart(item.a, item.b),
            bool(item.decided_at and item.decided_at <= event.created_at),
        )
    else:
        quoted, stands = [f"“{name.text}”" for name in names], bool(item and standing_decision(item) == event)
    wording = PAIR_SENTENCES[event.details["decision"]] if event.action == RESOLVED else _on_one(event)
    sentence = wording.format(*quoted, *["a deleted memory"] * 2)
    return Decided(event, sentence, names, version_of(item) if item and stands else "")


def _on_one(decision: Event) -> str:
    return "Kept {}." if decision.details["keep"] else "Retired {}."


def _told_apart(a: Memory, b: Memory) -> list[str]:
    if a.title.casefold() != b.title.casefold():
        return [f"“{a.title}”", f"“{b.title}”"]
    return [f"{side}, “{shorten(memory.content, 120)}”" for side, memory in (("A", a), ("B", b))]
