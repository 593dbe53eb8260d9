from typing import Any
from uuid import UUID

from ninja import Query, Router, Status

from analytics.evaluations import EvaluationOut, TrialOut, latest_evaluations, show_evaluation
from memories.api.base import ADMINISTER, REPORT, Items, Paging, Request
from memories.ingest import evaluations
from memories.ingest.evaluations import NewEvaluation, NewTrial
from memories.models import Evaluation

router = Router(tags=["Evaluations"])


@router.post("/evaluations", response={201: EvaluationOut}, auth=REPORT)
def open_evaluation(request: Request, sent: NewEvaluation) -> Status[EvaluationOut]:
    """Start a paired trial of memory. Send its trials with it, or one by one as they end."""
    return Status(201, show_evaluation(evaluations.open_evaluation(request.auth, sent)))


@router.get("/evaluations", response=Items[EvaluationOut])
def list_evaluations(request: Request, paging: Query[Paging]) -> dict[str, Any]:
    """List the evaluations, newest first."""
    return paging.each(latest_evaluations(request.auth.bank), show_evaluation)


@router.get("/evaluations/{id}", response=EvaluationOut)
def get_evaluation(request: Request, id: UUID) -> EvaluationOut:
    return show_evaluation(Evaluation.of(request.auth.bank).find(id))


@router.delete("/evaluations/{id}", response={204: None}, auth=ADMINISTER)
def delete_evaluation(request: Request, id: UUID) -> None:
    evaluations.delete_evaluation(request.auth, id)


@router.post("/evaluations/{id}/trials", response=TrialOut, auth=REPORT)
def add_trial(request: Request, id: UUID, trial: NewTrial) -> TrialOut:
    """Store one task's two attempts. Their messages are counted, and not kept."""
    return TrialOut.of(evaluations.add_trial(request.auth, id, trial))


@router.get("/evaluations/{id}/trials", response=Items[TrialOut])
def list_trials(request: Request, id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    trials = Evaluation.of(request.auth.bank).find(id).trials
    return paging.each(trials.order_by("created_at", "id"), TrialOut.of)
