from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field

from memories.api.base import ADMINISTER, CURATE, REPORT, Items, Paging, Request
from memories.lessons import removal
from memories.lessons.adding import add_memories
from memories.lessons.editing import edit_memory, revert_memory
from memories.lessons.links import link_memories
from memories.lessons.status import approve_memory, restore_memory, retire_memory
from memories.models import Link, Memory
from memories.runs.reports import report_on_memory
from memories.schemas.fields import Note
from memories.schemas.filters import MemoryFilter
from memories.schemas.inputs import Input, MemoryEdit, NewMemory, NewOutcome
from memories.schemas.outputs import MemoryOut, Output

router = Router(tags=["Memories"])


class Batch(Input):
    items: list[NewMemory] = Field(max_length=500)


class Retirement(Input):
    reason: Note = ""


class Reversion(Input):
    revision: int = Field(ge=1, le=2**31 - 1)


class NewLink(Input):
    target_id: UUID
    kind: Literal["entails", "refines", "contradicts", "derived_from", "uses", "applies"]
    confidence: float = Field(1, ge=0, le=1)


class LinkOut(Output):
    id: UUID
    source_id: UUID
    target_id: UUID
    kind: str
    confidence: float


class SourceOut(Output):
    trajectory_id: UUID | None
    steps: list[int]
    author: str
    created_at: datetime


class RevisionOut(Output):
    revision: int
    action: str
    note: str
    author: str
    created_at: datetime
    kind: str
    title: str
    description: str
    content: str
    context: str
    domain: str
    tags: list[str]


def _find(request: Request, id: UUID) -> Memory:
    return Memory.everything_in(request.auth.bank).find(id)


@router.post("/memories", response={200: MemoryOut, 201: MemoryOut}, auth=REPORT)
def add_memory(request: Request, memory: NewMemory) -> Status[MemoryOut]:
    """Add a lesson (201). If its domain already has the same text, return that memory (200)."""
    [added] = add_memories(request.auth, [memory])
    return Status(201 if added.created else 200, MemoryOut.of(added.memory))


@router.post("/memories/batch", response={200: Items[MemoryOut], 201: Items[MemoryOut]}, auth=REPORT)
def add_memory_batch(request: Request, batch: Batch) -> Status[dict[str, Any]]:
    """Add up to 500 lessons, which come back in order. One bad item refuses all; a repeat is harmless."""
    added = add_memories(request.auth, batch.items)
    shown = {"items": [MemoryOut.of(memory) for memory, _ in added], "count": len(added)}
    return Status(201 if any(created for _, created in added) else 200, shown)


@router.get("/memories", response=Items[MemoryOut])
def list_memories(request: Request, only: Query[MemoryFilter], paging: Query[Paging]) -> dict[str, Any]:
    return paging.each(only.memories(request.auth.bank), MemoryOut.of)


@router.get("/memories/{id}", response=MemoryOut)
def get_memory(request: Request, id: UUID) -> MemoryOut:
    return MemoryOut.of(_find(request, id))


@router.patch("/memories/{id}", response=MemoryOut, auth=CURATE)
def patch_memory(request: Request, id: UUID, edit: MemoryEdit) -> MemoryOut:
    return MemoryOut.of(edit_memory(request.auth, id, edit))


@router.delete("/memories/{id}", response={204: None}, auth=ADMINISTER)
def delete_memory(request: Request, id: UUID) -> None:
    """Delete a memory for good. Later runs may teach it again; retire it instead to prevent that."""
    removal.delete_memory(request.auth, id)


@router.post("/memories/{id}/retire", response=MemoryOut, auth=CURATE)
def retire(request: Request, id: UUID, why: Retirement | None = None) -> MemoryOut:
    return MemoryOut.of(retire_memory(request.auth, id, why.reason if why else ""))


@router.post("/memories/{id}/restore", response=MemoryOut, auth=CURATE)
def restore(request: Request, id: UUID) -> MemoryOut:
    """Serve a retired memory again, or undo a merge."""
    return MemoryOut.of(restore_memory(request.auth, id))


@router.post("/memories/{id}/approve", response=MemoryOut, auth=CURATE)
def approve(request: Request, id: UUID) -> MemoryOut:
    return MemoryOut.of(approve_memory(request.auth, id))


@router.post("/memories/{id}/revert", response=MemoryOut, auth=CURATE)
def revert(request: Request, id: UUID, to: Reversion) -> MemoryOut:
    """Bring back an earlier revision's wording, as a new revision."""
    return MemoryOut.of(revert_memory(request.auth, id, to.revision))


@router.get("/memories/{id}/history", response=Items[RevisionOut])
def list_history(request: Request, id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """List a memory's changes, oldest first, each with the resulting text."""
    return paging.each(_find(request, id).history.order_by("created_at"), RevisionOut.of)


@router.get("/memories/{id}/sources", response=Items[SourceOut])
def list_sources(request: Request, id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    sources = _find(request, id).sources.filter(withdrawn=False)
    return paging.each(sources.order_by("created_at", "id"), SourceOut.of)


@router.get("/memories/{id}/links", response=Items[LinkOut])
def list_links(request: Request, id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    memory = _find(request, id)
    links = Link.objects.filter(source=memory) | Link.objects.filter(target=memory)
    return paging.each(links.order_by("created_at"), LinkOut.of)


@router.post("/memories/{id}/links", response={200: LinkOut, 201: LinkOut}, auth=REPORT)
def add_link(request: Request, id: UUID, link: NewLink) -> Status[LinkOut]:
    """Link this memory to another. `derived_from`, `uses` and `applies` pass its outcomes to the target."""
    row, created = link_memories(request.auth, id, **link.model_dump())
    return Status(201 if created else 200, LinkOut.of(row))


@router.post("/memories/{id}/outcomes", response=MemoryOut, auth=REPORT)
def add_outcome(request: Request, id: UUID, outcome: NewOutcome) -> MemoryOut:
    """Credit a success or failure to one memory, and return the updated memory."""
    return MemoryOut.of(report_on_memory(request.auth, id, outcome))
