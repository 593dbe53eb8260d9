"""A bank's active lessons as files, one for each, with nothing in them that changes with use."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone
from pydantic import Field

from memories.db.locks import writing
from memories.db.sql import fetch
from memories.formats import lesson_files
from memories.models import Bank, Filing, Memory
from memories.rules.text import digest, slug
from memories.schemas.fields import Domain, GivenName, Name, TaskText
from memories.schemas.inputs import Lesson

AT_ONCE = 500
ORDER = ("key", "title", "kind", "domain", "context", "description", "tags", "agent", "always", "pinned")

# All tasks that were given with a lesson, and those of the first runs that had come when it was written.
# Later runs only confirm it, and would change its file.
SOURCE_TASKS = """
    SELECT DISTINCT m.id, task.text FROM memories_memory m, LATERAL (
        SELECT id, created_at FROM memories_memory WHERE m.id IN (id, merged_into_id)
    ) pooled, LATERAL (
        SELECT source_task_id FROM memories_source
        WHERE memory_id = pooled.id AND trajectory_id IS NULL AND NOT withdrawn
        UNION ALL (
            SELECT source_task_id FROM (
                SELECT * FROM memories_source WHERE memory_id = pooled.id AND trajectory_id IS NOT NULL
                ORDER BY created_at, id LIMIT 20
            ) first WHERE NOT withdrawn
                AND (SELECT created_at FROM memories_trajectory WHERE id = trajectory_id) <= pooled.created_at
        )
    ) source JOIN memories_sourcetask task ON task.id = source_task_id
    WHERE m.id = ANY(%(memories)s::uuid[]) AND task.text <> ''
"""


class FiledLesson(Lesson):
    key: GivenName
    domain: Domain = ""
    agent: Name = ""
    always: bool = False
    pinned: bool = False
    source_tasks: list[TaskText] = Field([], max_length=1000)

    @property
    def fingerprint(self) -> str:
        """The same for a lesson that was written to a file, and for what is read from that file."""
        content = "\n".join(self.content.splitlines())
        return digest(json.dumps(self.model_dump() | {"content": content}, sort_keys=True))


class Filed(NamedTuple):
    memory: Memory
    lesson: FiledLesson

    @property
    def path(self) -> str:
        name = f"{slug(self.lesson.title, 60)}-{digest(self.lesson.key)[:8]}".lstrip("-")
        return f"{slug(self.lesson.domain, 60) or 'any-domain'}/{name}.md"

    @property
    def text(self) -> str:
        return lesson_files.write(
            {name: getattr(self.lesson, name) for name in (*ORDER, "source_tasks", "content")}
        )


def exported(bank: Bank, collection: str, *, unless: Collection[str] = ()) -> Iterator[Filed]:
    """Yield the active lessons, but for these keys, and note that `collection` now has them."""
    ids = iter(list(Memory.of(bank).filter(status=Memory.Status.ACTIVE).values_list("id", flat=True)))
    while batch := list(islice(ids, AT_ONCE)):
        files = as_filed(Memory.objects.filter(id__in=batch).order_by("domain", "title", "id"), collection)
        files = [file for file in files if file.lesson.key not in unless]
        yield from files
        file_under(bank, collection, files)


def as_filed(memories: Iterable[Memory], collection: str) -> list[Filed]:
    """The memories as their files would say them. A key is the one that a lesson came with, or its id."""
    by_id, tasks = {memory.id: memory for memory in memories}, defaultdict(list)
    for memory_id, text in sorted(fetch(SOURCE_TASKS, {"memories": list(by_id)})):
        tasks[memory_id].append(text)
    filings = sorted(
        Filing.objects.filter(memory__in=by_id), key=lambda f: (f.collection == collection, f.lesson_key)
    )
    keys = {filing.memory_id: filing.lesson_key for filing in filings}
    own = FiledLesson.model_fields.keys() - {"key", "source_tasks"}
    return [
        Filed(
            memory,
            FiledLesson.model_construct(
                key=keys.get(pk, str(pk)),
                source_tasks=tasks[pk],
                **{name: getattr(memory, name) for name in own},
            ),
        )
        for pk, memory in by_id.items()
    ]


def file_under(bank: Bank, collection: str, files: Collection[Filed]) -> None:
    with writing(bank):
        present = set(
            Memory.objects.filter(id__in=[memory.id for memory, _ in files]).values_list("id", flat=True)
        )
        shared = {"bank": bank, "collection": collection, "created_at": timezone.now()}
        Filing.objects.bulk_create(
            [
                Filing(**shared, lesson_key=lesson.key, memory=memory, digest=lesson.fingerprint)
                for memory, lesson in files
                if memory.id in present
            ],
            update_conflicts=True,
            unique_fields=["bank", "lesson_key", "collection"],
            update_fields=["memory", "digest", "created_at"],
        )


def known_by(bank: Bank, keys: Collection[str], collection: str) -> dict[str, tuple[Memory, str]]:
    """For each key that the bank knows, its lesson and the fingerprint that its file last had, if any."""
    ids = [UUID(key) for key in keys if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", key)]
    known = {str(memory.id): (memory, "") for memory in Memory.of(bank).filter(id__in=ids)}
    filings = Filing.of(bank).filter(lesson_key__in=keys).select_related("memory")
    for filing in sorted(filings, key=lambda filing: (filing.collection == collection, filing.created_at)):
        known[filing.lesson_key] = filing.memory, filing.digest
    return known
