"""Undoing what an API key changed in memories, wherever nobody has changed the same thing since."""

from contextlib import suppress
from itertools import pairwise
from typing import Any

from memories.access.actors import Actor
from memories.db.locks import writing
from memories.errors import Conflict, NotFound
from memories.lessons.editing import reword, vectors_for_rewording
from memories.lessons.history import NO_MOVE, change
from memories.lessons.status import activate, retire, set_pinned
from memories.models import WORDING, ApiKey, Contradiction, Memory, Revision
from memories.review import pair_decisions

PINS = ("pinned", "unpinned")
STANDINGS = ("made standing", "made ordinary")
APPROVALS = ("approved", "restored", "made standing")


def undo_decisions(actor: Actor, key: ApiKey) -> int:
    """Undo the key's review decisions, latest first, since later ones may depend on earlier ones."""
    pairs = Contradiction.of(actor.bank).filter(decided_by=key.label).order_by("-decided_at")
    undone = 0
    for pair_id in list(pairs.values_list("id", flat=True)):
        with suppress(Conflict, NotFound):
            pair_decisions.undo(actor, pair_id)
            undone += 1
    return undone


def undo_edits(actor: Actor, key: ApiKey) -> int:
    """Undo the key's changes, each as a new history entry. Return how many memories changed."""
    touched = Revision.of(actor.bank).filter(key=key).exclude(action="created").values("memory")
    undone = 0
    for seen in Memory.objects.filter(id__in=touched):
        vectors = vectors_for_rewording(seen, _earlier_wording(seen, key))
        with writing(actor.bank):
            if not (memory := Memory.objects.filter(id=seen.id).first()):
                continue
            entries, edited_by_others = memory.history.count(), _edited_by_others(memory, key)
            with suppress(Conflict):  # another memory now has the old wording
                reword(actor, memory, _earlier_wording(memory, key), vectors)
                if memory.revision != seen.revision and not edited_by_others:
                    Memory.objects.filter(id=memory.id).update(edited=False)
            _undo_pin(actor, memory, key)
            _undo_move(actor, memory, key)
            _undo_always(actor, memory, key)
            undone += memory.history.count() > entries
    return undone


def _earlier_wording(memory: Memory, key: ApiKey) -> dict[str, Any]:
    """Return each field's value from before the key's last unbroken series of edits."""
    wording: dict[str, Any] = {}
    settled: set[str] = set()
    for after, before in pairwise(memory.history.order_by("-created_at")):
        for name in set(WORDING) - settled:
            if getattr(after, name) == getattr(before, name):
                continue
            if after.key_id == key.id:
                wording[name] = getattr(before, name)
            else:
                settled.add(name)
    return wording


def _edited_by_others(memory: Memory, key: ApiKey) -> bool:
    return memory.history.filter(action="edited").exclude(key=key).exists()


def _undo_pin(actor: Actor, memory: Memory, key: ApiKey) -> None:
    pins = memory.history.filter(action__in=PINS).exclude(key=key).order_by("created_at")
    set_pinned(actor, memory, pinned=bool((last := pins.last()) and last.action == "pinned"))


def _undo_always(actor: Actor, memory: Memory, key: ApiKey) -> None:
    changes = memory.history.filter(action__in=STANDINGS).order_by("created_at")
    first, others = changes.first(), changes.exclude(key=key).last()
    always = others.action == "made standing" if others else bool(first and first.action == "made ordinary")
    if first and always != memory.always:
        change(actor, memory, "made standing" if always else "made ordinary", always=always)


def _undo_move(actor: Actor, memory: Memory, key: ApiKey) -> None:
    moves = memory.history.exclude(action__in=NO_MOVE).order_by("created_at")
    last, before = moves.last(), moves.exclude(key=key).last()
    if not last or last.key_id != key.id or last.action not in ("retired", *APPROVALS):
        return
    approved = moves.exclude(key=key).filter(action__in=[*APPROVALS, "kept"]).exists()
    if before and before.action == "retired":
        retire(actor, memory, before.note)
        Memory.objects.filter(id=memory.id).update(approved=approved)
        return
    # History does not record whether it was pending, so make it pending if it may have been.
    waits = actor.bank.settings.require_approval and not approved and memory.origin != Memory.Origin.PERSON
    activate(actor, memory, "reopened", approved=approved, status="pending" if waits else "active")
