from datetime import datetime
from uuid import UUID

from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from memories.api.base import REPORT, Request, Wait, watchable
from memories.models import Memory, Retrieval
from memories.retrieve.stage import retrieve as retrieve_memories
from memories.runs.reports import report_on_receipt
from memories.schemas.inputs import Query, Report
from memories.schemas.outputs import Output, RetrievalOut

router = Router(tags=["Retrieval"])


class ReceiptOut(Output):
    id: UUID
    created_at: datetime
    query: str
    trigger: str
    domain: str
    task_id: str
    holdout: bool
    memory_ids: list[UUID]
    example_ids: list[UUID]
    trajectory_id: UUID | None
    outcome: str | None
    status: str | None = Field(description="That of its run, if it has one.")


def _show(receipt: Retrieval) -> ReceiptOut:
    examples = set(
        Memory.examples_of(receipt.bank).filter(id__in=receipt.memory_ids).values_list("id", flat=True)
    )
    return ReceiptOut.of(
        receipt,
        memory_ids=[shown for shown in receipt.memory_ids if shown not in examples],
        example_ids=[shown for shown in receipt.memory_ids if shown in examples],
        holdout=receipt.arm == Retrieval.Arm.HOLDOUT,
        outcome=receipt.outcome or None,
        status=receipt.trajectory.status if receipt.trajectory else None,
    )


@router.post("/retrieve", response=RetrievalOut)
def retrieve(request: Request, query: Query) -> RetrievalOut:
    """The lessons and examples for a task or an error, with a receipt. A `read` key may only preview."""
    # The server answers this route in `reasoningbank.web.shortcut`, which skips Django's request handling.
    # This function supplies the OpenAPI entry. Change both together: a test compares them.
    return retrieve_memories(request.auth, query).show()


@router.get("/retrievals/{id}", response=ReceiptOut)
def get_receipt(request: Request, id: UUID) -> ReceiptOut:
    return _show(Retrieval.of(request.auth.bank).find(id))


@router.post("/retrievals/{id}/outcome", response=ReceiptOut, auth=REPORT)
def report_receipt_outcome(
    request: Request, response: HttpResponse, id: UUID, report: Report, wait: Wait = 0
) -> ReceiptOut:
    """Credit the memories that a receipt showed. If the receipt has a run, also set the run's verdict."""
    watchable(response, f"/retrievals/{id}")
    return _show(report_on_receipt(request.auth, id, report))
