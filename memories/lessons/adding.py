from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from uuid import UUID

from memories.access import audit
from memories.access.actors import Actor, Permission
from memories.db.locks import require_lock, writing
from memories.embedding.indexing import index_memories
from memories.embedding.store import Vectors, indexed_text
from memories.lessons.digests import text_digest
from memories.lessons.gate import apply_gate
from memories.lessons.history import entry
from memories.lessons.schedule import consolidate_if_grown
from memories.lessons.source_tasks import TaskKey, drop_unused, store_tasks, task_key, unseen_texts
from memories.lessons.status import set_always
from memories.models import Bank, Event, Memory, Revision, Source
from memories.outcomes.figures import recounting
from memories.outcomes.pools import pool
from memories.schemas.inputs import Lesson, NewMemory

PART = 50


class Added(NamedTuple):
    memory: Memory
    created: bool


def starting_status(actor: Actor) -> str:
    needs_approval = actor.bank.settings.require_approval and not actor.may(Permission.CURATE)
    return Memory.Status.PENDING if needs_approval else Memory.Status.ACTIVE


def draft(actor: Actor, lesson: Lesson, *, origin: str, domain: str, agent: str = "") -> Memory:
    wording = lesson.model_dump(include=set(Lesson.model_fields))
    memory = Memory(**actor.stamp, **wording, origin=origin, domain=domain, agent=agent)
    memory.status, memory.digest = starting_status(actor), text_digest(memory)
    return memory


def add_memories(actor: Actor, items: Sequence[NewMemory]) -> list[Added]:
    """Store and index lessons. If the domain already has the same text, return that memory instead."""
    items = [item.redacted(actor.bank.settings.redact_fields) for item in items]
    drafts = _drafts(actor, items)
    for memory, item in zip(drafts, items, strict=True):
        memory.source_count = 1  # its author: counting that afterwards would write each new row twice
        if item.always:
            actor.require(Permission.CURATE)
            memory.always = memory.approved = True
    task_keys = [task_key(item.domain, item.source_task) for item in items]
    parts = [(drafts[at : at + PART], task_keys[at : at + PART]) for at in range(0, len(drafts), PART)]
    texts = [[*unseen_drafts(actor.bank, part), *unseen_texts(actor.bank, keys)] for part, keys in parts]
    # While Postgres indexes one batch on one core, the next batch is embedded on the other cores.
    with ThreadPoolExecutor(1) as ahead:
        loaded = zip(parts, ahead.map(Vectors().load, texts), strict=True)
        return [
            added for (part, keys), vectors in loaded for added in _store_part(actor, part, keys, vectors)
        ]


def foresee_memories(actor: Actor, items: Sequence[NewMemory]) -> list[Added]:
    """What `add_memories` would return. Nothing is stored."""
    redacted = [item.redacted(actor.bank.settings.redact_fields) for item in items]
    return _matched(actor.bank, _drafts(actor, redacted))


def set_source_tasks(actor: Actor, memory: Memory, texts: Sequence[str]) -> None:
    """Make these the tasks that were given with a lesson. Those that its runs bring stay as they are."""
    keys = [task_key(memory.domain, text) for text in texts]
    vectors = Vectors().load(unseen_texts(actor.bank, keys))
    with writing(actor.bank):
        tasks = set(store_tasks(actor.bank, keys, vectors).values())
        dropped = memory.sources.filter(trajectory=None).exclude(source_task__in=tasks)
        unused = list(dropped.values_list("source_task", flat=True))
        dropped.update(source_task=None)
        drop_unused(unused)
        sources = Source.objects.filter(memory__in=pool([memory.id]), source_task__in=tasks, withdrawn=False)
        held = set(sources.values_list("source_task", flat=True))
        new = [
            Source(**actor.stamp, memory=memory, source_task=task) for task in tasks if task.id not in held
        ]
        with recounting(source.id for source in new):
            Source.objects.bulk_create(new)
        audit.record(actor, "memory.edited", memory, fields=["source_tasks"])


def _drafts(actor: Actor, items: Sequence[NewMemory]) -> list[Memory]:
    origin = Memory.Origin.PERSON if actor.may(Permission.CURATE) else Memory.Origin.AGENT
    return [draft(actor, item, origin=origin, domain=item.domain, agent=item.agent) for item in items]


def _store_part(
    actor: Actor, drafts: list[Memory], task_keys: list[TaskKey], vectors: Vectors
) -> list[Added]:
    with writing(actor.bank):
        added = store_drafts(actor, drafts, vectors)
        for asked, (memory, _) in zip(drafts, added, strict=True):
            if asked.always:
                set_always(actor, memory, always=True)
        tasks = store_tasks(actor.bank, task_keys, vectors)
        sources = [
            Source(**actor.stamp, memory=memory, source_task=tasks.get(key))
            for (memory, _), key in zip(added, task_keys, strict=True)
        ]
        _store_sources(sources, added)
    return added


def unseen_drafts(bank: Bank, drafts: Sequence[Memory]) -> list[str]:
    """The texts that `store_drafts` will need vectors for."""
    stored = _stored(bank, drafts)
    return [indexed_text(memory) for memory in drafts if (memory.domain, memory.digest) not in stored]


def store_drafts(actor: Actor, drafts: Sequence[Memory], vectors: Vectors) -> list[Added]:
    """Save the new drafts. The caller must give each new memory a source."""
    require_lock(actor.bank.id)
    added = _matched(actor.bank, drafts)
    if new := [memory for memory, created in added if created]:
        for memory in new:
            apply_gate(memory)
        Memory.objects.bulk_create(new)
        index_memories(actor.bank, new, vectors)
        Revision.objects.bulk_create(entry(actor, memory, "created") for memory in new)
        Event.objects.bulk_create(
            Event(**actor.stamp, action="memory.created", target_id=memory.id) for memory in new
        )
        consolidate_if_grown(actor.bank)
    return added


def _matched(bank: Bank, drafts: Sequence[Memory]) -> list[Added]:
    """For each draft, the memory that says the same in its domain, or else the draft itself."""
    stored = _stored(bank, drafts)
    kept = [stored.setdefault((memory.domain, memory.digest), memory) for memory in drafts]
    return [Added(memory, created=memory is asked) for memory, asked in zip(kept, drafts, strict=True)]


def _stored(bank: Bank, drafts: Sequence[Memory]) -> dict[tuple[str, str], Memory]:
    if not drafts:
        return {}
    domains, digests = {memory.domain for memory in drafts}, {memory.digest for memory in drafts}
    rows = Memory.of(bank).filter(domain__in=domains, digest__in=digests)
    return {(memory.domain, memory.digest): memory for memory in rows}


def _store_sources(sources: list[Source], added: list[Added]) -> None:
    """Store sources. A repeated lesson gains one only if it comes from another task.

    Sources from runs are ignored here, so that a lesson added directly survives their deletion.
    """
    repeated = [memory for memory, created in added if not created]
    seen: set[tuple[UUID, UUID | None]] = set(
        Source.objects.filter(memory__in=repeated, trajectory=None).values_list("memory", "source_task")
    )
    supported = {memory_id for memory_id, _ in seen}
    new = []
    for source in sources:
        identity = (source.memory_id, source.source_task_id)
        if identity not in seen and (source.source_task_id or source.memory_id not in supported):
            new.append(source)
            seen.add(identity)
            supported.add(source.memory_id)
    known = {memory.id for memory in repeated}
    counted = {source.id for source, (_, created) in zip(sources, added, strict=True) if created}
    with recounting({source.id for source in new} - counted):
        Source.objects.bulk_create(new)
    Event.objects.bulk_create(
        Event(
            bank=said.bank,
            author=said.author,
            key=said.key,
            action="memory.repeated",
            target_id=said.memory_id,
        )
        for said in new
        if said.memory_id in known
    )
    for memory in repeated:
        memory.refresh_from_db(fields=["source_count"])
