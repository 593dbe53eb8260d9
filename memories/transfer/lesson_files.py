"""A bank's active lessons as files, one for each, with nothing in them that changes with use."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone
from pydantic import Field

from memories.db.locks import writing
from memories.db.sql import fetch
from memories.errors import Invalid
from memories.formats import lesson_files
from memories.models import Bank, Filing, Memory
from memories.rules.text import ROW_ID, digest, slug
from memories.schemas.fields import Domain, GivenName, Name, TaskText
from memories.schemas.inputs import Lesson, parse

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

    @cached_property
    def marks(self) -> dict[str, str]:
        """For each field, a digest of its value."""
        values = self.model_dump() | {"content": self.content.splitlines()}
        return {name: digest(name, json.dumps(value))[:12] for name, value in values.items()}


class Known(NamedTuple):
    memory: Memory | None
    """None if it went with its runs, as in an erasure."""
    marks: set[str]

    def edits(self, lesson: FiledLesson) -> set[str]:
        """The fields that somebody has changed in the lesson's file."""
        return {name for name, mark in lesson.marks.items() if mark not in self.marks}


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


def active_files(bank: Bank, collection: str) -> Iterator[list[Filed]]:
    """The active lessons, a batch at a time. Call `note_export` with those that are written."""
    ids = Memory.of(bank).filter(status=Memory.Status.ACTIVE).order_by("id").values_list("id", flat=True)
    waiting = iter(list(ids))
    while batch := list(islice(waiting, AT_ONCE)):
        yield as_filed(Memory.objects.filter(id__in=batch).order_by("id"), collection)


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


def note_import(bank: Bank, collection: str, files: Collection[Filed]) -> None:
    _file_under(
        bank, collection, {lesson.key: Known(memory, {*lesson.marks.values()}) for memory, lesson in files}
    )


def note_export(
    bank: Bank, collection: str, files: Collection[Filed], replaced: Mapping[str, FiledLesson]
) -> None:
    """An earlier export may still be about, so its marks stay, unless its file is among those `replaced`."""
    known, noted = known_by(bank, [lesson.key for _, lesson in files], collection), {}
    for memory, lesson in files:
        gone = replaced[lesson.key].marks.values() if lesson.key in replaced else ()
        earlier = known[lesson.key].marks.difference(gone) if lesson.key in known else set()
        noted[lesson.key] = Known(memory, earlier.union(_as_read(bank, lesson).marks.values()))
    _file_under(bank, collection, noted)


def known_by(bank: Bank, keys: Collection[str], collection: str) -> dict[str, Known]:
    """What the bank knows of these keys: from this collection, or else from the latest that had them."""
    ids = [UUID(key) for key in keys if ROW_ID.fullmatch(key)]
    known = {str(memory.id): Known(memory, set()) for memory in Memory.of(bank).filter(id__in=ids)}
    filings = Filing.of(bank).filter(lesson_key__in=keys).select_related("memory")
    for filing in sorted(filings, key=lambda filing: (filing.collection == collection, filing.created_at)):
        known[filing.lesson_key] = Known(filing.memory, set(filing.marks))
    return known


def read_lesson(bank: Bank, body: Mapping[str, object]) -> FiledLesson:
    return parse(FiledLesson, body).redacted(bank.settings.redact_fields)


def _as_read(bank: Bank, lesson: FiledLesson) -> FiledLesson:
    """The lesson as an import would read its file, which trims and redacts it."""
    try:
        return read_lesson(bank, lesson.model_dump())
    except Invalid:  # it is over a limit that has since been lowered
        return lesson


def _file_under(bank: Bank, collection: str, known: Mapping[str, Known]) -> None:
    with writing(bank):
        present = Memory.objects.only("id").in_bulk([memory.id for memory, _ in known.values() if memory])
        shared = {"bank": bank, "collection": collection, "created_at": timezone.now()}
        Filing.objects.bulk_create(
            [
                Filing(
                    **shared, lesson_key=key, memory=memory and present.get(memory.id), marks=sorted(marks)
                )
                for key, (memory, marks) in known.items()
            ],
            update_conflicts=True,
            unique_fields=["bank", "lesson_key", "collection"],
            update_fields=["memory", "marks", "created_at"],
        )
