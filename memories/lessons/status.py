"""Moving a memory between pending, active, merged and retired. Each move can be undone."""

from collections.abc import Iterable
from contextlib import nullcontext
from uuid import UUID

from django.db.models import QuerySet

from memories.access.actors import Actor
from memories.db.locks import writing
from memories.errors import Conflict
from memories.lessons.contradictions import flag_again
from memories.lessons.digests import pair_digest
from memories.lessons.gate import allowed_status
from memories.lessons.history import change
from memories.models import Distinction, Memory
from memories.outcomes.figures import regrouping
from memories.outcomes.pools import with_survivors

UNSUPPORTED = "No run supports it any more."


def retire_memory(actor: Actor, memory_id: UUID | str, reason: str = "") -> Memory:
    with writing(actor.bank):
        memory = Memory.everything_in(actor.bank).find(memory_id)
        if memory.status == Memory.Status.MERGED:
            raise Conflict(f"This memory was merged into {memory.merged_into_id}: retire that one.")
        if memory.status != Memory.Status.RETIRED:
            retire(actor, memory, reason or f"Retired by {actor.name}.")
    return memory


def restore_memory(actor: Actor, memory_id: UUID | str) -> Memory:
    """Undo a merge, or serve a retired memory again and approve it, so that pruning leaves it."""
    with writing(actor.bank):
        memory = Memory.everything_in(actor.bank).find(memory_id)
        if memory.merged_into_id:
            survivors = with_survivors([memory.merged_into_id])
            Distinction.objects.bulk_create(
                Distinction(bank=actor.bank, memory=memory, other=other, texts=pair_digest(memory, other))
                for other in Memory.objects.filter(id__in=survivors)
            )
            activate(actor, memory, "unmerged")
            retire_unsupported(survivors)
        elif memory.status == Memory.Status.RETIRED:
            activate(actor, memory, "restored", approved=True)
        flag_again(memory)
    memory.refresh_from_db()
    return memory


def approve_memory(actor: Actor, memory_id: UUID | str) -> Memory:
    with writing(actor.bank):
        memory = Memory.everything_in(actor.bank).find(memory_id)
        if memory.status not in (Memory.Status.PENDING, Memory.Status.ACTIVE):
            raise Conflict(f"This memory is {memory.status}: restore it instead.")
        if not memory.approved:
            change(actor, memory, "approved", status=Memory.Status.ACTIVE, approved=True)
    return memory


def set_pinned(actor: Actor, memory: Memory, *, pinned: bool) -> None:
    if pinned != memory.pinned:
        change(actor, memory, "pinned" if pinned else "unpinned", pinned=pinned)


def set_always(actor: Actor, memory: Memory, *, always: bool) -> None:
    """Make a lesson a standing rule, which approves it, or an ordinary lesson again."""
    if always and not (memory.always and memory.approved):
        status = Memory.Status.ACTIVE if memory.status == Memory.Status.PENDING else memory.status
        change(actor, memory, "made standing", always=True, approved=True, status=status)
    elif memory.always and not always:
        change(actor, memory, "made ordinary", always=False)


def retire(actor: Actor, memory: Memory, reason: str) -> None:
    change(actor, memory, "retired", note=reason, status=Memory.Status.RETIRED, retired_reason=reason)


def unsupported(memory_ids: Iterable[UUID]) -> QuerySet[Memory]:
    """Return the unretired memories that have no source, and that nobody pinned, approved or edited."""
    bare = Memory.objects.filter(id__in=memory_ids, source_count=0)
    return bare.filter(pinned=False, approved=False, edited=False).exclude(status=Memory.Status.RETIRED)


def retire_unsupported(memory_ids: Iterable[UUID]) -> None:
    for memory in unsupported(memory_ids).exclude(status=Memory.Status.MERGED):
        retire(Actor.system(memory.bank, "distiller"), memory, UNSUPPORTED)


def activate(
    actor: Actor, memory: Memory, action: str, *, status: str = Memory.Status.ACTIVE, **changes: object
) -> None:
    """Bring a memory back. One that the gate holds comes back as pending, unless it is approved."""
    unmerging = regrouping(memory) if memory.merged_into_id else nullcontext()
    vars(memory).update(changes)
    served = {
        "status": allowed_status(memory, wanted=status),
        "merged_into": None,
        "retired_reason": "",
        "examined": False,
    }
    with unmerging:
        change(actor, memory, action, note="", **served | changes)


def merge(actor: Actor, memory: Memory, *, into: Memory, note: str = "") -> None:
    """Merge a memory into another. No rows move: figures are combined by following `merged_into`."""
    with regrouping(memory, into=into):
        change(actor, memory, "merged", note=note, status=Memory.Status.MERGED, merged_into=into)
