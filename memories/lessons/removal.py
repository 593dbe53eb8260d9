from collections.abc import Iterable
from uuid import UUID

from memories.access import audit, labels
from memories.access.actors import Actor
from memories.db.locks import writing
from memories.lessons.contradictions import flag
from memories.lessons.source_tasks import drop_unused
from memories.lessons.status import UNSUPPORTED, activate, merge, retire_unsupported
from memories.models import Contradiction, Memory
from memories.outcomes.figures import regrouping
from memories.outcomes.pools import with_survivors


def delete_memory(actor: Actor, memory_id: UUID | str) -> None:
    with writing(actor.bank):
        memory = Memory.everything_in(actor.bank).find(memory_id)
        memory.filings.all().delete()  # so that its file can bring it back
        purge([memory], actor)


def purge(memories: Iterable[Memory], actor: Actor | None = None, *, subject: str = "") -> None:
    """Delete memories with their history, vectors and outcomes. Those merged into them take their place.

    `subject` is that of a run which they came from, and which is no longer among their sources.
    """
    for memory_id in [memory.id for memory in memories]:
        # Reload it: purging an earlier memory may have unmerged this one.
        memory = Memory.objects.get(id=memory_id)
        audit.record(actor or Actor.system(memory.bank, "distiller"), "memory.deleted", memory)
        if not memory.is_example:
            labels.keep_lesson(memory, filter(None, {subject, *_subjects(memory)}))
        _purge(memory)


def _subjects(memory: Memory) -> set[str]:
    named = memory.sources.values_list("trajectory__subject", "trajectory__retrievals__subject")
    return {subject for pair in named.distinct() for subject in pair}


def _purge(memory: Memory) -> None:
    affected = with_survivors([memory.id]) - {memory.id}
    tasks = set(memory.sources.values_list("source_task", flat=True))
    for duplicate in memory.duplicates.all():
        _inherit_status(memory, duplicate)
        affected.add(duplicate.id)
    for pair in Contradiction.objects.filter(merged=memory).exclude(a=memory).exclude(b=memory):
        pair.delete()
        flag(pair.a, pair.b, reason=pair.reason, score=pair.score)
    with regrouping(memory):
        memory.delete()
    retire_unsupported(affected)
    drop_unused(tasks)


def _inherit_status(memory: Memory, duplicate: Memory) -> None:
    """Give a duplicate the status of the deleted memory that it was merged into."""
    actor, reason = Actor.system(memory.bank, "deletion"), memory.retired_reason
    if memory.merged_into:
        merge(actor, duplicate, into=memory.merged_into)
    elif memory.status == Memory.Status.RETIRED and reason != UNSUPPORTED:
        activate(actor, duplicate, "unmerged", status=Memory.Status.RETIRED, retired_reason=reason)
    else:
        activate(actor, duplicate, "unmerged")
