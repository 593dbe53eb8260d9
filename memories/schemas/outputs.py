"""Rows as the API, the commands and MCP show them."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, field_validator

from memories.models import Contradiction, Memory, Recording, Source, Trajectory
from memories.rules.traces import Insight
from memories.schemas.fields import KindOrExample
from memories.transcript import Transcript

JobStatus = Literal["queued", "processing", "done", "failed"]


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)

    @classmethod
    def of(cls, row: object, **computed: object) -> Self:
        """Build from the row's attributes of the same names. `computed` overrides them."""
        copied = {name: getattr(row, name) for name in cls.model_fields if name not in computed}
        return cls.model_validate(copied | computed)


class JobOut(Output):
    id: UUID
    error: str | None = Field(description="Why it failed, or what it waits for.")
    created_at: datetime

    @field_validator("error")
    @classmethod
    def _null_when_empty(cls, error: str | None) -> str | None:
        return error or None


class Effectiveness(Output):
    score: float
    low: float
    high: float
    successes: int
    failures: int


class MemoryOut(Output):
    id: UUID
    kind: KindOrExample
    title: str
    description: str
    content: str
    context: str
    evidence: str = Field(description="A rule-made lesson's present counts; served after its content.")
    domain: str
    agent: str
    tags: list[str]
    status: Literal["pending", "active", "merged", "retired"]
    merged_into: UUID | None
    retired_reason: str
    origin: Literal["person", "agent", "llm", "rule"]
    hold_reason: str = Field(description="Why the bank holds it for approval, or held it; else empty.")
    pinned: bool
    always: bool = Field(description="It is served for every task in its domain, outside k.")
    approved: bool
    revision: int
    created_at: datetime
    updated_at: datetime
    confidence: float
    harmful: bool
    usage_count: int
    source_count: int
    effectiveness: Effectiveness

    @classmethod
    def of(cls, row: Any, **computed: object) -> Self:
        memory: Memory = row
        effectiveness = Effectiveness.of(
            memory, score=memory.effectiveness, low=memory.effectiveness_low, high=memory.effectiveness_high
        )
        return super().of(memory, merged_into=memory.merged_into_id, effectiveness=effectiveness, **computed)


class FactorsOut(Output):
    relevance: float
    recency: float
    confidence: float


class ServedMemory(MemoryOut):
    score: float
    disputed: bool
    factors: FactorsOut


class ExampleOut(Output):
    id: UUID = Field(description="The routes of a memory take it, to show, approve or retire the example.")
    trajectory_id: UUID
    task: str
    text: str
    relevance: float


class RetrievalOut(Output):
    id: UUID | None = Field(description="The receipt; null in a preview.")
    holdout: bool
    prompt: str = Field(description="The text to inject; empty if there is none.")
    memories: list[ServedMemory]
    examples: list[ExampleOut]


class VerdictOut(Output):
    outcome: Literal["success", "failure", "unknown"]
    confidence: float
    source: Literal["heuristic", "llm", "reported", "human"]
    reasoning: str
    feedback: str
    solution: str


class ToolStats(Output):
    tool_calls: int
    tool_results: int
    tool_errors: int


class UsageOut(Output):
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


class TrajectoryOut(JobOut):
    external_id: str | None
    task: str
    task_id: str | None
    domain: str
    agent: str
    model: str
    version: str
    refs: list[str]
    started_at: datetime
    duration_ms: int | None
    matts_id: UUID | None
    status: JobStatus
    verdict: VerdictOut | None
    aborted: bool = Field(description="It ended for a reason outside the task, and so has no verdict.")
    feedback: str
    solution: str
    stats: ToolStats
    usage: UsageOut
    insights: list[Insight]
    memory_ids: list[UUID] = Field(description="What was learned from it.")
    example_id: UUID | None = Field(description="Its worked example, if it has one.")
    note: str = Field(description="Why it taught nothing, if so.")
    expired: bool = Field(description="Retention has taken its task, transcript and other text.")


class TrajectoryDetail(TrajectoryOut):
    transcript: Transcript
    metadata: dict[str, Any]
    retrieval_ids: list[UUID]
    verdicts: list[VerdictOut] = Field(description="Every verdict that it was given, oldest first.")


def show_runs(runs: Iterable[Trajectory]) -> list[TrajectoryOut]:
    runs = list(runs)
    insights = dict(Recording.objects.filter(trajectory__in=runs).values_list("pk", "insights"))
    examples = dict(Memory.objects.filter(trajectory__in=runs).values_list("trajectory", "id"))
    learned = defaultdict(list)
    sources = Source.objects.filter(trajectory__in=runs, withdrawn=False).order_by("created_at", "memory_id")
    for run_id, memory_id in sources.values_list("trajectory_id", "memory_id"):
        learned[run_id].append(memory_id)
    return [
        TrajectoryOut.of(
            run,
            external_id=run.external_id or None,
            task_id=run.task_id or None,
            verdict=_verdict(run),
            stats=ToolStats.of(run),
            usage=UsageOut.of(run),
            example_id=examples.get(run.id),
            insights=insights.get(run.id, []),
            memory_ids=learned[run.id],
        )
        for run in runs
    ]


def show_run(run: Trajectory) -> TrajectoryOut:
    return show_runs([run])[0]


def show_run_in_full(run: Trajectory) -> TrajectoryDetail:
    return TrajectoryDetail.of(
        show_run(run),
        transcript=run.recording.transcript,
        metadata=run.recording.metadata,
        retrieval_ids=list(run.retrievals.order_by("created_at").values_list("id", flat=True)),
        verdicts=[VerdictOut.of(verdict) for verdict in run.verdicts.order_by("created_at")],
    )


def _verdict(run: Trajectory) -> VerdictOut | None:
    if not run.outcome or run.aborted:
        return None
    return VerdictOut.of(
        run, confidence=run.verdict_confidence, source=run.verdict_source, reasoning=run.verdict_reasoning
    )


class ConsolidationOut(JobOut):
    status: JobStatus
    trigger: Literal["demand", "growth", "daily", "judge"]
    memories_examined: int
    duplicates_merged: int
    contradictions_found: int
    links_made: int
    memories_pruned: int
    memories_synthesized: int
    duration_ms: int | None


class ContradictionOut(Output):
    id: UUID
    status: Literal["open", "resolved"]
    a: MemoryOut
    b: MemoryOut
    reason: str
    score: float
    created_at: datetime
    decision: str | None
    exclusive: bool = Field(description="Both were kept with no conditions, so only one is served at a time.")
    note: str
    decided_by: str | None
    decided_at: datetime | None
    merged_id: UUID | None


def show_contradiction(pair: Contradiction) -> ContradictionOut:
    return ContradictionOut.of(
        pair,
        a=MemoryOut.of(pair.a),
        b=MemoryOut.of(pair.b),
        decision=pair.decision or None,
        decided_by=pair.decided_by or None,
    )
