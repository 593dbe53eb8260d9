import copy
from typing import Any
from uuid import UUID

from django.utils import timezone

from memories.access.actors import Actor
from memories.db.locks import writing
from memories.embedding.indexing import index_memories
from memories.embedding.store import Vectors, indexed_text
from memories.errors import Conflict, NotFound
from memories.lessons.digests import text_digest
from memories.lessons.findings import evidence_for
from memories.lessons.history import change
from memories.lessons.status import set_always, set_pinned
from memories.models import WORDING, Memory
from memories.schemas.inputs import MemoryEdit


def edit_memory(actor: Actor, memory_id: UUID | str, edit: MemoryEdit) -> Memory:
    wording = edit.redacted(actor.bank.settings.redact_fields).model_dump(
        include=set(WORDING), exclude_none=True
    )
    if (memory := Memory.everything_in(actor.bank).find(memory_id)).is_example:
        raise Conflict("An example shows what its run did. To change it, give the run a solution.")
    vectors = vectors_for_rewording(memory, wording)
    with writing(actor.bank):
        memory = Memory.of(actor.bank).find(memory_id)
        if edit.revision not in (None, memory.revision):
            raise Conflict(f"revision: The memory is at revision {memory.revision}, not {edit.revision}.")
        reword(actor, memory, wording, vectors)
        if edit.pinned is not None:
            set_pinned(actor, memory, pinned=edit.pinned)
        if edit.always is not None:
            set_always(actor, memory, always=edit.always)
    return memory


def revert_memory(actor: Actor, memory_id: UUID | str, revision: int) -> Memory:
    """Bring back an earlier wording, as a new revision."""
    earlier = Memory.of(actor.bank).find(memory_id).history.filter(revision=revision).values(*WORDING).first()
    if not earlier:
        raise NotFound(f"revision: The memory has no revision {revision}.")
    return edit_memory(actor, memory_id, MemoryEdit.model_construct(**earlier))


def vectors_for_rewording(memory: Memory, wording: dict[str, Any]) -> Vectors:
    return Vectors().load([indexed_text(_reworded(memory, wording))] if wording else [])


def reword(actor: Actor, memory: Memory, wording: dict[str, Any], vectors: Vectors) -> None:
    """Make a new revision, unless nothing differs. Needs the bank's write lock."""
    wording = {name: value for name, value in wording.items() if getattr(memory, name) != value}
    if not wording:
        return
    after = _reworded(memory, wording)
    twins = Memory.of(actor.bank).filter(domain=after.domain, digest=after.digest).exclude(id=memory.id)
    if twin := twins.first():
        raise Conflict(f"The memory {twin.id} says the same in that domain.")
    change(
        actor,
        memory,
        "edited",
        **wording,
        evidence=evidence_for(after) if wording.keys() & {"kind", "content"} else memory.evidence,
        digest=after.digest,
        edited=after.edited,
        revision=memory.revision + 1,
        supported_at=timezone.now(),
        examined=False,
    )
    memory.vectors.all().delete()
    memory.terms.all().delete()
    index_memories(actor.bank, [memory], vectors)


def _reworded(memory: Memory, wording: dict[str, Any]) -> Memory:
    after = copy.copy(memory)
    for name, value in wording.items():
        setattr(after, name, value)
    after.edited = True
    after.digest = memory.digest if memory.signature else text_digest(after)
    return after
