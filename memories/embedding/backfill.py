"""Embedding rows that have no vector yet, and moving the installation to another model."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from memories.db.locks import writing
from memories.embedding import spaces
from memories.embedding.indexes import drop_indexes
from memories.embedding.store import Vectors, indexed_text, store_vectors
from memories.errors import Unembeddable
from memories.models import Bank, Memory, MemoryVector, SourceTask, Space, TaskVector

BATCH = 200
TABLES: dict[Any, Any] = {Memory: MemoryVector, SourceTask: TaskVector}

log = logging.getLogger(__name__)


def count_missing(space: Space) -> int:
    return sum(_lacking(owners, space).count() for owners in TABLES)


def fill(bank: Bank, space: Space) -> Iterator[int]:
    """Embed the bank's rows that lack a vector, yielding each batch's count. Each batch is committed."""
    for owners, table in TABLES.items():
        lacking = _lacking(owners, space).filter(bank=bank)
        ids = list(lacking.values_list("id", flat=True))
        for start in range(0, len(ids), BATCH):
            batch = lacking.filter(id__in=ids[start : start + BATCH])
            vectors, refused = _embedded(list(batch), space)
            batch = batch.exclude(id__in=refused)
            with writing(bank):
                # Read again: a row may have been edited or deleted while the model ran.
                store_vectors(table, vectors, {row.id: _text(row) for row in batch.all()})
            yield len(vectors)


def embed_missing(bank: Bank) -> int:
    return sum(fill(bank, spaces.serving()))


def move_to(space: Space) -> Iterator[int]:
    """Switch to `space`: fill it while the old space serves, switch, embed late rows, delete the old one."""
    for _ in range(2):  # the second pass is short, and leaves little for after the switch
        yield from _fill_all(space)
    if not space.serving:
        spaces.switch_to(space)
        time.sleep(2 * spaces.NOTICE_SECONDS)
        yield from _fill_all(space)
    for old in Space.objects.exclude(id=space.id):
        drop_indexes(old.id)
        for table in TABLES.values():
            table.objects.filter(model=old.id).delete()
        old.delete()


def _embedded(rows: list[Memory | SourceTask], space: Space) -> tuple[Vectors, list[UUID]]:
    """Return the rows' vectors, and the ids of those that the server refuses. They stay without one."""
    vectors, refused = Vectors(space), []
    with suppress(Unembeddable):
        vectors.load(map(_text, rows))
    for row in rows:
        try:
            vectors.load([_text(row)])
        except Unembeddable as refusal:
            log.warning("The %s %s is skipped: %s", row._meta.verbose_name, row.id, refusal)
            refused.append(row.id)
    return vectors, refused


def _fill_all(space: Space) -> Iterator[int]:
    for bank in Bank.objects.all():
        yield from fill(bank, space)


def _lacking(owners: Any, space: Space) -> QuerySet[Any]:
    present = TABLES[owners].objects.filter(owner=OuterRef("pk"), model=space.id)
    lacking: QuerySet[Any] = QuerySet(owners).filter(~Exists(present))
    return lacking.exclude(text="") if owners is SourceTask else lacking.exclude(kind="example")


def _text(row: Memory | SourceTask) -> str:
    return indexed_text(row) if isinstance(row, Memory) else row.text
