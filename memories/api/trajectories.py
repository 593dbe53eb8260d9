from typing import Any
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router, Status
from pydantic import Field

from memories.api.base import ADMINISTER, CURATE, REPORT, Items, Paging, Request, Wait, watchable
from memories.failures.twins import nearest_twin
from memories.ingest.runs import record_run
from memories.models import Trajectory
from memories.runs.management import delete_run, retry_run
from memories.runs.reports import report_late, report_on_ref, report_on_run
from memories.schemas.filters import RunFilter
from memories.schemas.inputs import LateReport, NewRun, Report
from memories.schemas.outputs import (
    Output,
    TrajectoryDetail,
    TrajectoryOut,
    show_run,
    show_run_in_full,
    show_runs,
)

router = Router(tags=["Trajectories"])


class LateVerdictOut(Output):
    external_id: str
    ref: str
    outcome: str
    trajectory_id: UUID | None
    trajectory_ids: list[UUID] = Field(description="All the runs that it is on so far.")
    status: str | None = Field(description="That of the run, if it has come.")


class CallOut(Output):
    tool: str
    step: int = Field(description="In this run; for a missing call, in the twin.")
    twin_step: int | None
    changes: bool = Field(description="It changes something, and so is more likely to matter than a lookup.")
    arguments: list[str] = Field(description="Those that differ, if it is a changed call.")


class ContrastOut(Output):
    """In each list, the calls that change something come first."""

    trajectory_id: UUID | None = Field(None, description="The twin: a successful run of the same task.")
    parted: int | None = Field(None, description="The step of this run at which their calls first differ.")
    missing: list[CallOut] = []
    extra: list[CallOut] = []
    changed: list[CallOut] = []


def _watched(response: HttpResponse, run: Trajectory) -> TrajectoryOut:
    watchable(response, f"/trajectories/{run.id}/summary")
    return show_run(run)


@router.post("/trajectories", response={200: TrajectoryOut, 202: TrajectoryOut}, auth=REPORT)
def record_trajectory(request: Request, response: HttpResponse, run: NewRun, wait: Wait = 0) -> Status[Any]:
    """Report a run: 202 once it is committed, or 200 if the bank already has its `external_id`."""
    recorded = record_run(request.auth, run)
    return Status(202 if recorded.created else 200, _watched(response, recorded.run))


@router.get("/trajectories", response=Items[TrajectoryOut])
def list_trajectories(request: Request, only: Query[RunFilter], paging: Query[Paging]) -> dict[str, Any]:
    return paging.page(only.runs(request.auth.bank), show_runs)


@router.get("/trajectories/{id}", response=TrajectoryDetail)
def get_trajectory(request: Request, id: UUID) -> TrajectoryDetail:
    return show_run_in_full(Trajectory.of(request.auth.bank).find(id))


@router.get("/trajectories/{id}/summary", response=TrajectoryOut)
def get_trajectory_summary(request: Request, id: UUID) -> TrajectoryOut:
    """A run without its transcript: cheap to poll."""
    return show_run(Trajectory.of(request.auth.bank).find(id))


@router.get("/trajectories/{id}/contrast", response=ContrastOut)
def contrast_trajectory(request: Request, id: UUID) -> ContrastOut:
    """How a run's calls differ from those of a successful run of its task. A difference may be no cause."""
    if not (twin := nearest_twin(Trajectory.of(request.auth.bank).find(id))):
        return ContrastOut()
    found = ContrastOut(trajectory_id=twin.run.id, parted=twin.contrast.parted)
    for each in twin.contrast.differences:
        call = CallOut.of(
            each, tool=each.call.tool, step=each.call.step, twin_step=each.there and each.there.step
        )
        getattr(found, each.state).append(call)
    return found


@router.delete("/trajectories/{id}", response={204: None}, auth=ADMINISTER)
def delete_trajectory(request: Request, id: UUID) -> None:
    """Delete a run with its receipts, its credits, and every lesson that only it supported."""
    delete_run(request.auth, id)


@router.post("/trajectories/{id}/retry", response={202: TrajectoryOut}, auth=CURATE)
def retry_trajectory(request: Request, response: HttpResponse, id: UUID, wait: Wait = 0) -> TrajectoryOut:
    """Judge and distill a run again."""
    return _watched(response, retry_run(request.auth, id))


@router.put("/trajectories/{id}/verdict", response=TrajectoryOut, auth=REPORT)
def put_verdict(
    request: Request, response: HttpResponse, id: UUID, report: Report, wait: Wait = 0
) -> TrajectoryOut:
    """Set a run's verdict. It counts as `reported` from an agent key, and as `human` from an admin key."""
    return _watched(response, report_on_run(request.auth, id, report))


@router.post("/verdicts", response={200: LateVerdictOut, 202: LateVerdictOut}, auth=REPORT)
def report_verdict(
    request: Request, response: HttpResponse, report: LateReport, wait: Wait = 0
) -> Status[LateVerdictOut]:
    """Report an outcome by `external_id` or by `ref`. If no such run has arrived, it waits for one (202)."""
    runs = report_on_ref(request.auth, report) if report.ref else [report_late(request.auth, report)]
    if not (run := next(iter(runs), None)):
        return Status(202, LateVerdictOut.of(report, trajectory_id=None, trajectory_ids=[], status=None))
    ids, status = [each.id for each in runs if each], _watched(response, run).status
    return Status(200, LateVerdictOut.of(report, trajectory_id=run.id, trajectory_ids=ids, status=status))
