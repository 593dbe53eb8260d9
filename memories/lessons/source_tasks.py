"""The distinct tasks that runs and lessons came from. Retrieval compares a query with these too."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db.models import Exists, OuterRef

from memories.db import rows
from memories.db.sql import fetch
from memories.embedding.embedders import MAX_CHARS
from memories.embedding.indexing import index_tasks
from memories.embedding.store import Vectors
from memories.models import Bank, Finding, Source, SourceTask, Trajectory
from memories.rules.requests import later_requests
from memories.rules.text import digest
from memories.transcript import Transcript

K = TypeVar("K")

# Only the task's latest 100 runs count, which keeps the tally current and its cost bounded.
TALLY = """
    WITH runs AS (
        (SELECT id, source_task_id FROM memories_trajectory WHERE source_task_id = %(task)s
            ORDER BY started_at DESC LIMIT 100)
        UNION
        (SELECT trajectory_id, NULL FROM memories_finding WHERE source_task_id = %(task)s
            ORDER BY created_at DESC LIMIT 100)
    ), met AS (
        SELECT runs.id, signature FROM runs, LATERAL (
            SELECT signature FROM memories_finding f WHERE trajectory_id = runs.id AND kind = 'error'
                AND (f.source_task_id IS NULL) = (runs.source_task_id IS NOT NULL)
                AND coalesce(f.source_task_id, runs.source_task_id) = %(task)s OFFSET 0
        ) errors
    ), warned AS (
        SELECT runs.id, signature FROM runs, LATERAL (
            SELECT unnest(memory_ids) AS id FROM memories_retrieval
            WHERE trajectory_id = runs.id AND trigger = 'task'
        ) shown, LATERAL (SELECT signature FROM memories_memory WHERE id = shown.id AND error <> '' LIMIT 1) m
        EXCEPT TABLE met
    )
    UPDATE memories_sourcetask SET runs = (SELECT count(*) FROM runs),
        errors = (SELECT coalesce(jsonb_object_agg(signature, n), '{}') FROM (
            SELECT signature, count(*) AS n FROM met GROUP BY signature) counted),
        warned = (SELECT coalesce(jsonb_object_agg(signature, n), '{}') FROM (
            SELECT signature, count(*) AS n FROM warned GROUP BY signature) counted)
    WHERE id = %(task)s RETURNING id
"""


class TaskKey(NamedTuple):
    domain: str
    text: str


def task_key(domain: str, task: str) -> TaskKey:
    return TaskKey(domain, " ".join(task[: MAX_CHARS * 4].split())[:MAX_CHARS])


def later_tasks(run: Trajectory, transcript: Transcript, cited: Mapping[K, list[int]]) -> dict[K, TaskKey]:
    """For each of these whose last step follows a later request of the conversation, that request."""
    requests = later_requests(transcript)[::-1] if cited else []
    found = {
        name: next((text for start, text in requests if start < max(steps, default=0)), "")
        for name, steps in cited.items()
    }
    return {name: task_key(run.domain, text) for name, text in found.items() if text}


def tasks_of(run: Trajectory) -> set[UUID]:
    """The run's source task, and the later requests that its findings and lessons arose under."""
    later = [
        each.exclude(source_task=None).values_list("source_task") for each in (run.findings, run.sources)
    ]
    return {task_id for (task_id,) in [(run.source_task_id,), *later[0].union(later[1])] if task_id}


def unseen_texts(bank: Bank, keys: Iterable[TaskKey]) -> list[str]:
    """The texts that `store_tasks` will need vectors for."""
    wanted = {key for key in keys if key.text}
    return [key.text for key in wanted - _stored(bank, wanted).keys()]


def store_tasks(bank: Bank, keys: Iterable[TaskKey], vectors: Vectors) -> dict[TaskKey, SourceTask]:
    wanted = {key for key in keys if key.text}
    stored = _stored(bank, wanted)
    for key, task in stored.items():
        if not task.text:
            SourceTask.objects.filter(id=task.id).update(text=key.text)
    new = {
        key: SourceTask(bank=bank, domain=key.domain, text=key.text, digest=digest(key.text))
        for key in wanted - stored.keys()
    }
    rows.insert(new.values())
    index_tasks(bank, new.values(), vectors)
    return stored | new


def tally_errors(task_id: UUID) -> None:
    """Count which errors the task's runs met.

    Runs that were warned of an error and avoided it are counted in `warned`. Otherwise a lesson that works
    would make its error look rare, and stop being served.
    """
    fetch(TALLY, {"task": task_id})


def drop_unused(task_ids: Iterable[UUID | None]) -> None:
    ids = [task_id for task_id in task_ids if task_id]
    users = (model.objects.filter(source_task=OuterRef("pk")) for model in (Trajectory, Source, Finding))
    SourceTask.objects.filter(*(~Exists(each) for each in users), id__in=ids).delete()


def _stored(bank: Bank, keys: set[TaskKey]) -> dict[TaskKey, SourceTask]:
    """They are matched by digest, since retention may have erased the text."""
    return {
        key: task
        for key in keys
        for task in rows.with_digests(SourceTask, bank, key.domain, [digest(key.text)])
    }
