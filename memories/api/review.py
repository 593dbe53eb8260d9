from typing import Any, Literal
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router

from memories.api.base import CURATE, Items, Paging, Request, Wait, watchable
from memories.lessons.schedule import request_consolidation
from memories.models import Consolidation, Contradiction
from memories.review import pair_decisions
from memories.review.queue import open_pairs
from memories.schemas.inputs import Ruling
from memories.schemas.outputs import ConsolidationOut, ContradictionOut, show_contradiction

router = Router(tags=["Consolidation and review"])


@router.post("/consolidations", response={202: ConsolidationOut}, auth=CURATE)
def start_consolidation(request: Request, response: HttpResponse, wait: Wait = 0) -> ConsolidationOut:
    """Start a consolidation. When it is `done`, every memory added before this call has been examined."""
    run = request_consolidation(request.auth)
    watchable(response, f"/consolidations/{run.id}")
    return ConsolidationOut.of(run)


@router.get("/consolidations", response=Items[ConsolidationOut])
def list_consolidations(request: Request, paging: Query[Paging]) -> dict[str, Any]:
    return paging.each(Consolidation.of(request.auth.bank).order_by("-created_at"), ConsolidationOut.of)


@router.get("/consolidations/{id}", response=ConsolidationOut)
def get_consolidation(request: Request, id: UUID) -> ConsolidationOut:
    return ConsolidationOut.of(Consolidation.of(request.auth.bank).find(id))


@router.get("/contradictions", response=Items[ContradictionOut])
def list_contradictions(
    request: Request, paging: Query[Paging], status: Literal["open", "resolved", ""] = ""
) -> dict[str, Any]:
    """List contradictions: with `status=open` by most used memory, otherwise by latest decision."""
    queue = open_pairs(request.auth.bank)
    resolved = Contradiction.of(request.auth.bank).filter(status="resolved").select_related("a", "b")
    if status == "open":
        return paging.each(queue, show_contradiction)
    pairs = resolved if status else resolved | queue
    return paging.each(pairs.order_by("-decided_at", "created_at"), show_contradiction)


@router.get("/contradictions/{id}", response=ContradictionOut)
def get_contradiction(request: Request, id: UUID) -> ContradictionOut:
    return show_contradiction(Contradiction.of(request.auth.bank).find(id))


@router.post("/contradictions/{id}/resolve", response=ContradictionOut, auth=CURATE)
def resolve_contradiction(request: Request, id: UUID, ruling: Ruling) -> ContradictionOut:
    """Decide a contradiction. Returns 409 if it is already decided."""
    return show_contradiction(pair_decisions.resolve(request.auth, id, ruling))


@router.post("/contradictions/{id}/undo", response=ContradictionOut, auth=CURATE)
def undo_decision(request: Request, id: UUID) -> ContradictionOut:
    """Undo a decision. Returns 409 if a later change depends on it."""
    return show_contradiction(pair_decisions.undo(request.auth, id))
