"""The server's JSON objects. Each is a dict whose keys are also attributes, so new fields need no update."""

from typing import TYPE_CHECKING, Any, Literal

Outcome = Literal["success", "failure"]
Kind = Literal["strategy", "guardrail", "reflection"]
Status = Literal["queued", "processing", "done", "failed"]


class Reply(dict[str, Any]):
    if not TYPE_CHECKING:  # so that a type checker still reports a misspelt attribute

        def __getattr__(self, name: str) -> Any:
            if name not in self:
                raise AttributeError(name)
            return Reply(value) if isinstance(value := self[name], dict) else value


class Memory(Reply):
    id: str
    kind: Kind
    title: str
    description: str
    content: str
    context: str
    domain: str
    agent: str
    tags: list[str]
    status: Literal["pending", "active", "merged", "retired"]
    hold_reason: str
    always: bool
    confidence: float
    usage_count: int
    source_count: int


class Example(Reply):
    id: str
    trajectory_id: str
    task: str
    text: str


class Verdict(Reply):
    outcome: Outcome | Literal["unknown"]
    confidence: float
    source: Literal["heuristic", "llm", "reported", "human"]
    reasoning: str


class Trajectory(Reply):
    id: str
    external_id: str
    task: str
    domain: str
    status: Status
    error: str | None
    verdict: Verdict | None
    aborted: bool
    memory_ids: list[str]
    note: str


class Checkpoint(Reply):
    stored: bool
    reason: str
    tags: list[str]
    message: str
    memory_id: str | None


class Consolidation(Reply):
    id: str
    status: Status
    duplicates_merged: int
    contradictions_found: int
    memories_pruned: int
    duration_ms: int | None


class Stats(Reply):
    memories: int
    high_confidence: int
    avg_confidence: float | None
    retrievals: int
    trajectories: int
    pending_trajectories: int
    failed_trajectories: int
    open_contradictions: int
    pending_memories: int


class Trial(Reply):
    task_id: str
    task: str
    group: str
    with_memory: Reply
    without_memory: Reply


class Evaluation(Reply):
    id: str
    name: str
    planned: int
    tasks: int
    groups: int
    lift: float | None
    low: float | None
    high: float | None
    with_memory: Reply
    without_memory: Reply
    tool_calls: Reply | None
    tool_errors: Reply | None
    tokens: Reply | None
    duration_ms: Reply | None
    better: list[dict[str, Any]]
    worse: list[dict[str, Any]]
