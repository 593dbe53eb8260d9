"""What an agent hands to the client, and gets back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from reasoningbank_client.replies import Example, Memory, Outcome, Trajectory, Trial, Verdict

State = Literal["sent", "spooled", "dropped"]


@dataclass(kw_only=True)
class Run:
    """A finished task: its `messages` or a text `log`, and how it ended if the agent knows."""

    messages: Sequence[Any] | None = None
    log: str | None = None
    outcome: Outcome | None = None
    result: Any = None
    feedback: str = ""
    lessons: Sequence[Mapping[str, Any]] = ()
    metadata: Mapping[str, Any] | None = None
    aborted: bool = False
    """It ended for a reason outside the task, so it neither teaches nor credits."""
    solution: str = ""
    """What should have been done. It stands as the worked example for the task."""
    usage: Mapping[str, float] | None = None
    """Any of `input_tokens`, `output_tokens` and `cost`."""
    model: str | None = None
    version: str | None = None
    """The release of the agent, or of its prompt."""
    refs: Sequence[str] = ()
    """Your own names for what it produced, such as commits or a ticket."""
    duration_ms: float | None = None
    """By default, the time that `execute` took."""

    def __post_init__(self) -> None:
        if self.outcome not in (None, "success", "failure"):
            raise ValueError(f"outcome must be 'success', 'failure' or None, not {self.outcome!r}.")


@dataclass(kw_only=True)
class Recalled:
    """The memories for a task or an error. `prompt` is the text to inject, and is empty if there is none."""

    prompt: str = ""
    memories: list[Memory] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    id: str | None = None
    """The receipt; None in a preview, or if the server did not answer."""
    holdout: bool = False
    withheld: bool = False
    """Under `evaluate`, whether this is the attempt without memory. `on_error` then finds nothing either."""
    available: bool = True
    """False if the server did not answer."""
    attempt: int = 1
    """Under MaTTS, which rollout this is, from 1."""
    previous: "TaskResult | None" = None
    """Under sequential MaTTS, the attempt before this one."""
    messages: list[Any] = field(default_factory=list, repr=False)
    """Build the conversation in this list, and it is recorded even if `execute` raises."""
    asked: dict[str, Any] = field(default_factory=dict, repr=False)
    """The options of this retrieval, which `on_error` repeats."""
    later: list["Recalled"] = field(default_factory=list, repr=False)
    """What `on_error` has retrieved since."""

    @property
    def retrieval_ids(self) -> list[str]:
        """Every receipt of this task so far, for `record`."""
        return [recalled.id for recalled in (self, *self.later) if recalled.id]


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What became of a run or a late outcome. It is `dropped` only if the spool could not keep it either."""

    external_id: str
    state: State
    trajectory: Trajectory | None = None
    """A run that was sent, as the server has it."""


@dataclass(kw_only=True)
class TaskResult:
    """Without `wait`, the server has usually not judged the run or learned from it yet."""

    result: Any
    verdict: Verdict | None
    memories_used: list[Memory]
    memories_learned: list[Memory]
    run: Run = field(repr=False)
    delivery: Delivery = field(repr=False)
    error: Exception | None = None
    """Under MaTTS, what this attempt raised."""


@dataclass(kw_only=True)
class MattsResult:
    id: str | None
    """The group; None if the server did not answer."""
    best: TaskResult
    attempts: list[TaskResult]
    success_rate: float | None
    """Of the attempts that were decided."""
    memories_learned: list[Memory]

    @property
    def result(self) -> Any:
        return self.best.result


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far an evaluation has come. `trial` has just ended, and is None at the start."""

    id: str
    done: int
    total: int
    trial: Trial | None
