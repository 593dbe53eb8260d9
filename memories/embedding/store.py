"""Storing what searches use: the vectors of memories and source tasks, and memories' terms."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from pgvector import HalfVector

from memories.db.sql import copy
from memories.embedding.embedders import Vector
from memories.embedding.spaces import embed, serving
from memories.models import Memory, MemoryVector, Space, TaskVector, Term
from memories.rules.terms import distinctive


class Vectors(dict[str, Vector]):
    """Vectors by their text. Fill it before a transaction, so that no model runs inside one."""

    def __init__(self, space: Space | None = None) -> None:
        super().__init__()
        self.space = space or serving()

    def load(self, texts: Iterable[str]) -> "Vectors":
        missing = [text for text in dict.fromkeys(texts) if text not in self]
        self.update(zip(missing, embed(missing, self.space), strict=True))
        return self


def indexed_text(memory: Memory) -> str:
    """The text to index. It omits an unedited rule-made lesson's content, which changes with new runs."""
    body = "" if memory.signature and not memory.edited else memory.content
    return "\n".join(part for part in dict.fromkeys([memory.title, memory.context, body]) if part)


def store_vectors(
    table: type[MemoryVector | TaskVector], vectors: Vectors, texts: Mapping[UUID, str]
) -> bool:
    """Store the vectors of these owners' texts. Return whether `vectors` had them all."""
    rows = [
        (owner, vectors.space.id, HalfVector(vectors[text]).to_binary())
        for owner, text in texts.items()
        if text in vectors
    ]
    if rows:
        copy(table, {"owner_id": "uuid", "model": "text", "embedding": "bytea"}, rows)
    return len(rows) == len(texts)


def store_terms(memories: Iterable[Memory]) -> None:
    rows = [(m.bank_id, m.id, term) for m in memories for term in distinctive(indexed_text(m))]
    if rows:
        copy(Term, {"bank_id": "uuid", "memory_id": "uuid", "text": "text"}, rows)
