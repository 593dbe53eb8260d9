"""Naming what events refer to: a row that is here by itself, and one that is gone by its label."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from django.urls import reverse

from memories.access import labels
from memories.access.actors import Actor, Permission
from memories.models import (
    ApiKey,
    Contradiction,
    Evaluation,
    Event,
    Label,
    Matts,
    Memory,
    Retrieval,
    Trajectory,
)
from memories.rules.text import shorten

NAMED = ("run", "memory", "contradiction", "verdict", "receipt", "key", "evaluation", "matts")


class Name(NamedTuple):
    text: str
    href: str = ""
    is_gone: bool = False


def names_in(actor: Actor, events: Iterable[Event]) -> dict[UUID, list[Name]]:
    """For each event's id, the names of the rows that it is about."""
    about = {event.id: _subjects(event) for event in events}
    pairs = Contradiction.of(actor.bank).filter(id__in=[pk for ids in about.values() for pk in ids])
    # Release 0.1.0 logged only the pair.
    sides = {pk: [a, b] for pk, a, b in pairs.values_list("id", "a", "b")}
    about = {event: [row for pk in ids for row in sides.get(pk, [pk])] for event, ids in about.items()}
    names = _names(actor, {pk for ids in about.values() for pk in ids})
    return {
        event: [names.get(pk) or Name(str(pk)[:8], is_gone=True) for pk in ids]
        for event, ids in about.items()
    }


def _subjects(event: Event) -> list[UUID]:
    if not event.target_id or event.action.partition(".")[0] not in NAMED:
        return []
    details = event.details
    named = [details[name] for name in ("example_of", "a", "b") if name in details] or [event.target_id]
    return [UUID(str(pk)) for pk in (*named, details.get("target_id")) if pk]


def _names(actor: Actor, ids: set[UUID]) -> dict[UUID, Name]:
    """Only an admin, who could have deleted them, reads the names of deleted rows."""
    bank, names = actor.bank, {}
    if actor.may(Permission.ADMINISTER):
        kept = Label.of(bank).filter(id__in=ids).exclude(text="")
        names = {label.id: Name(label.text, is_gone=True) for label in kept}
    for pk, title in Memory.everything_in(bank).filter(id__in=ids).values_list("id", "title"):
        names[pk] = Name(title, reverse("memory", args=[pk]))
    for run in Trajectory.of(bank).filter(id__in=ids).only("task", "external_id"):
        names[run.id] = Name(labels.of_run(run) or "Untitled run", reverse("run", args=[run.id]))
    for key in ApiKey.of(bank).filter(id__in=ids):
        names[key.id] = Name(key.label.removeprefix("key "))
    for model, field in ((Retrieval, "query"), (Matts, "task"), (Evaluation, "name")):
        for pk, text in model.of(bank).filter(id__in=ids).values_list("id", field):
            names[pk] = Name(shorten(text, labels.MOST_CHARS) or str(pk)[:8])
    return names
