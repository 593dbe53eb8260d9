"""Adding and withdrawing runs' support for memories. Needs the bank's write lock."""

from collections.abc import Collection, Mapping
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from memories.access.actors import Actor
from memories.db import rows
from memories.lessons.adding import starting_status
from memories.lessons.removal import purge
from memories.lessons.status import UNSUPPORTED, activate, retire_unsupported, unsupported
from memories.models import Memory, Source, Trajectory
from memories.outcomes.figures import names_of, recounting
from memories.outcomes.pools import with_survivors


def replace_support(run: Trajectory, steps: Mapping[UUID, list[int]]) -> None:
    """Make the run a source of exactly these memories. Lessons drawn from several runs are left alone."""
    live = {source.memory_id: source.shared for source in rows.of_run(Source, run) if not source.withdrawn}
    if steps:
        support(run, steps, known=live)
    if lost := [memory_id for memory_id, shared in live.items() if not shared and memory_id not in steps]:
        withdraw(run.sources.filter(memory__in=lost))


def support(
    run: Trajectory, steps: Mapping[UUID, list[int]], *, known: Collection[UUID] = (), shared: bool = False
) -> None:
    """Make the run a source of these memories, each with the steps that taught it."""
    sources = [
        source_of(run, memory_id=memory_id, steps=cited, shared=shared) for memory_id, cited in steps.items()
    ]
    with recounting([run.id]):
        Source.objects.bulk_create(
            sources,
            update_conflicts=True,
            unique_fields=["memory", "trajectory"],
            update_fields=["steps", "withdrawn", "source_task"],
        )
    if fresh := steps.keys() - known:
        supported = Memory.objects.filter(id__in=with_survivors(fresh))
        supported.update(supported_at=timezone.now())
        actor = Actor.system(run.bank, "distiller")
        for memory in supported.filter(retired_reason=UNSUPPORTED):
            activate(actor, memory, "supported", status=starting_status(actor))


def vouch(actor: Actor, memory: Memory) -> None:
    """Make whoever wrote the memory down a source of it."""
    source = Source(**actor.stamp, memory=memory)
    with recounting([source.id]):
        source.save(force_insert=True)


def without_sources(memory_ids: Collection[UUID]) -> QuerySet[Memory]:
    """Those of the memories that have no source of their own."""
    live = Source.objects.filter(memory=OuterRef("pk"), withdrawn=False)
    return Memory.objects.filter(~Exists(live), id__in=memory_ids)


def source_of(run: Trajectory, later_task: UUID | None = None, **fields: object) -> Source:
    return Source(
        bank_id=run.bank_id,
        author=run.author,
        key_id=run.key_id,
        trajectory=run,
        source_task_id=later_task or run.source_task_id,
        **fields,
    )


def withdraw(sources: QuerySet[Source], *, keep: bool = False) -> None:
    """Withdraw sources. A lesson left with none is retired, or deleted if never used and not to `keep`."""
    live = sources.filter(withdrawn=False)
    if memory_ids := set(live.values_list("memory", flat=True)):
        with recounting(names_of(live)):
            live.update(withdrawn=True)
        pooled = with_survivors(memory_ids)
        purge(memory for memory in unsupported(pooled) if not (keep or _was_used(memory)))
        retire_unsupported(pooled)


def withdraw_model_lessons(run: Trajectory) -> None:
    """Withdraw the run's support for LLM-written lessons now, since distilling it again may be delayed."""
    withdraw(run.sources.filter(memory__origin=Memory.Origin.LLM))


def _was_used(memory: Memory) -> bool:
    served = memory.bank.retrieval_set.filter(memory_ids__contains=[memory.id])
    return memory.outcomes.exists() or served.exists()
