"""Deciding a pending or harmful memory, and taking the decision back."""

from uuid import UUID

from memories.access import audit
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.errors import Conflict
from memories.lessons.contradictions import flag_again
from memories.lessons.history import NO_MOVE, change
from memories.lessons.status import activate, approve_memory, retire
from memories.models import Event, Memory
from memories.review.queue import REOPENED, TOLERATED, newly_harmful, pending

REVIEWED = "memory.reviewed"


def decide_memory(actor: Actor, memory_id: UUID, *, keep: bool) -> None:
    with writing(actor.bank):
        memory = Memory.of(actor.bank).find(memory_id)
        is_pending = pending(actor.bank).filter(id=memory.id).exists()
        if not is_pending and not newly_harmful(actor.bank).filter(id=memory.id).exists():
            last = memory.history.latest("created_at")
            raise Conflict(f"{last.author} has already {last.action} this memory.")
        before = {"status": memory.status, "approved": memory.approved}
        if not keep:
            retire(actor, memory, f"{actor.name} retired it in a review.")
        elif is_pending:
            approve_memory(actor, memory.id)
        else:
            change(actor, memory, TOLERATED, note="Kept although it looks harmful.", approved=True)
        audit.record(actor, REVIEWED, memory, keep=keep, before=before)


def undo_memory(actor: Actor, memory_id: UUID) -> None:
    with writing(actor.bank):
        memory = Memory.of(actor.bank).find(memory_id)
        if not (decision := standing_decision(memory)):
            raise Conflict("This memory has changed since it was reviewed.")
        before = decision.details["before"]
        activate(actor, memory, REOPENED, status=before["status"], approved=before["approved"])
        flag_again(memory)


def standing_decision(memory: Memory) -> Event | None:
    """Return the memory's review event, unless its state has changed since."""
    changed_at = memory.history.exclude(action__in=NO_MOVE).latest("created_at").created_at
    reviews = Event.objects.filter(bank=memory.bank_id, action=REVIEWED, target_id=memory.id)
    return reviews.filter(created_at__gte=changed_at).first()
