"""Making new rows searchable, under the bank's write lock.

Their vectors were made before the lock was taken. One may be missing, if another writer changed the bank in
between. It is made once the lock is released.
"""

from collections.abc import Collection

from django.db import transaction

from memories.embedding.backfill import embed_missing
from memories.embedding.store import Vectors, indexed_text, store_terms, store_vectors
from memories.models import Bank, Memory, MemoryVector, SourceTask, TaskVector


def index_memories(bank: Bank, memories: Collection[Memory], vectors: Vectors) -> None:
    store_terms(memories)
    if not store_vectors(MemoryVector, vectors, {memory.id: indexed_text(memory) for memory in memories}):
        _embed_later(bank)


def index_tasks(bank: Bank, tasks: Collection[SourceTask], vectors: Vectors) -> None:
    if not store_vectors(TaskVector, vectors, {task.id: task.text for task in tasks}):
        _embed_later(bank)


def _embed_later(bank: Bank) -> None:
    transaction.on_commit(lambda: embed_missing(bank), robust=True)  # or else the daily consolidation does
