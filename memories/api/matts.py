from typing import Literal
from uuid import UUID

from django.db.models import Avg, Count, Q
from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from memories.api.base import REPORT, Request, Wait, watchable
from memories.models import DECIDED, Matts
from memories.runs.matts import NewMatts, finish_group, lessons_of, open_group
from memories.schemas.outputs import JobOut

router = Router(tags=["MaTTS"])


class MattsOut(JobOut):
    status: Literal["open", "queued", "processing", "done", "failed"]
    task: str
    mode: Literal["parallel", "sequential"]
    size: int
    domain: str
    trajectory_ids: list[UUID]
    best_trajectory_id: UUID | None
    success_rate: float | None = Field(description="Of the rollouts that were decided.")
    avg_duration_ms: float | None
    memory_ids: list[UUID]


def _show(group: Matts) -> MattsOut:
    tally = group.rollouts.aggregate(
        decided=Count("id", filter=DECIDED),
        won=Count("id", filter=DECIDED & Q(outcome="success")),
        duration=Avg("duration_ms"),
    )
    return MattsOut.of(
        group,
        trajectory_ids=list(group.rollouts.order_by("created_at").values_list("id", flat=True)),
        best_trajectory_id=group.best_id,
        success_rate=tally["won"] / tally["decided"] if tally["decided"] else None,
        avg_duration_ms=tally["duration"],
        memory_ids=lessons_of(group),
    )


@router.post("/matts", response={201: MattsOut}, auth=REPORT)
def open_matts(request: Request, asked: NewMatts) -> MattsOut:
    """Open a group. Send its id as `matts_id` with each rollout and, in sequential mode, each retrieval."""
    return _show(open_group(request.auth, asked))


@router.post("/matts/{id}/finish", response=MattsOut, auth=REPORT)
def finish_matts(request: Request, response: HttpResponse, id: UUID, wait: Wait = 0) -> MattsOut:
    """Pick the best rollout, and learn from how the successes and the failures differ."""
    watchable(response, f"/matts/{id}")
    return _show(finish_group(request.auth, id))


@router.get("/matts/{id}", response=MattsOut)
def get_matts(request: Request, id: UUID) -> MattsOut:
    return _show(Matts.of(request.auth.bank).find(id))
