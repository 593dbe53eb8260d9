"""The routes that say why runs fail, on which tasks, and for which agents."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import Field

from analytics.agents import AgentQuery, AgentReport, agent_report
from analytics.failures import Course, Problem, failure_board
from analytics.task_table import TaskQuery, TaskReport, task_report
from memories.api.base import CURATE, Paging, Request
from memories.failures.guardrails import guard_pattern, proposed_wording
from memories.models import Pattern
from memories.schemas.filters import DomainPeriod
from memories.schemas.inputs import Guardrail
from memories.schemas.outputs import MemoryOut, Output

router = Router(tags=["Analytics"])


class PatternOut(Output):
    id: UUID
    domain: str
    text: str
    tool: str
    runs: int = Field(description="Runs with an outcome that show it.")
    failures: int
    tasks: int
    difference: float = Field(description="How much more often they fail, whatever the filters.")
    low: float
    high: float
    basis: Pattern.Basis
    found: bool = Field(description="False if it is listed only for its guardrail. It then explains nothing.")
    over_time: list[float] = Field(
        description="The share of runs that show it, in up to ten equal stretches."
    )
    cause: str = Field(description="As the LLM sees it, if there is one.")
    proposal: dict[str, str] = Field(description="A wording for its guardrail, which may be the LLM's.")
    memory_id: UUID | None = Field(description="Its guardrail.")
    course: Course | None = Field(description="Since its guardrail was made.")


class FailureReport(Output):
    failures: int
    explained: int = Field(description="Failed runs that show a pattern.")
    met_an_error: int = Field(description="Other failed runs that met an error that goes with failure.")
    unexplained: int
    items: list[PatternOut] = Field(description="Those that the most failed runs show come first.")
    count: int
    since: datetime | None = Field(
        description="Set if there are more than 5,000 runs: older ones are left out."
    )
    searching: bool = Field(description="Runs have changed since the last search for patterns.")


@router.get("/analytics/failures", response=FailureReport)
def list_failure_patterns(
    request: Request, query: Query[DomainPeriod], paging: Query[Paging]
) -> FailureReport:
    """What goes with failure, besides tool errors. A pattern is a correlation."""
    board = failure_board(request.auth.bank, query)
    items = [_shown(problem, problem.pattern) for problem in board.problems if problem.pattern]
    return FailureReport.of(board, items=items[paging.rows], count=len(items))


@router.post("/analytics/failures/{id}/guardrail", response={200: MemoryOut, 201: MemoryOut}, auth=CURATE)
def make_guardrail(request: Request, id: UUID, guardrail: Guardrail) -> Status[Any]:
    """Make a pattern's guardrail, which is served at once: 201, or 200 if it has one."""
    memory, created = guard_pattern(request.auth, id, guardrail)
    return Status(201 if created else 200, MemoryOut.of(memory))


@router.get("/analytics/tasks", response=TaskReport)
def list_tasks(request: Request, query: Query[TaskQuery], paging: Query[Paging]) -> TaskReport:
    return task_report(request.auth.bank, query, paging.rows)


@router.get("/analytics/agents", response=AgentReport)
def list_agents(request: Request, query: Query[AgentQuery], paging: Query[Paging]) -> AgentReport:
    """Success and effort by agent, model or version. With `a` and `b`, those two on the tasks both ran."""
    report = agent_report(request.auth.bank, query)
    report.items = report.items[paging.rows]
    return report


def _shown(problem: Problem, pattern: Pattern) -> PatternOut:
    stored = {
        name: getattr(pattern, name) for name in ("difference", "low", "high", "basis", "found", "memory_id")
    }
    return PatternOut.of(
        problem, **stored, proposal=proposed_wording(pattern), cause=pattern.diagnosis.get("cause", "")
    )
