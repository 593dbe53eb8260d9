from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from memories.rules.traces.pairing import Exchange, exchanges
from memories.rules.traces.recovery import changed_arguments, recoveries
from memories.rules.traces.shell import script_of
from memories.transcript import Message, Reasoning, ToolCall, Transcript


class Thresholds(BaseModel):
    model_config = ConfigDict(extra="forbid")

    min_error_count: int = Field(2, ge=1, le=1000, description="Failures of one tool that count as repeated.")
    min_sequence_length: int = Field(2, ge=1, le=1000, description="Calls in a successful sequence.")
    min_reasoning_length: int = Field(500, ge=1, le=1_000_000, description="Characters of long reasoning.")


class Insight(BaseModel):
    kind: Literal[
        "repeated_tool_error", "successful_sequence", "long_reasoning", "error_recovery", "synthesized"
    ]
    confidence: float = Field(ge=0, le=1)
    steps: list[int]
    details: dict[str, Any]


def analyze(transcript: Transcript, thresholds: Thresholds) -> list[Insight]:
    calls = exchanges(transcript)
    return [
        *_repeated_errors(calls, thresholds.min_error_count),
        *_successful_sequences(transcript, calls, thresholds.min_sequence_length),
        *_long_reasoning(transcript, thresholds.min_reasoning_length),
        *_error_recoveries(calls),
    ]


def _repeated_errors(calls: list[Exchange], minimum: int) -> Iterator[Insight]:
    failures = defaultdict(list)
    for call in calls:
        if call.failed:
            failures[call.tool].append(call)
    for tool, failed in failures.items():
        if len(failed) >= minimum:
            yield Insight(
                kind="repeated_tool_error",
                confidence=min(len(failed) / 5, 1),
                steps=[call.steps[-1] for call in failed],
                details={"tool": tool, "count": len(failed), "error": failed[0].text[:200]},
            )


def _successful_sequences(transcript: Transcript, calls: list[Exchange], minimum: int) -> Iterator[Insight]:
    by_step = {call.call_step: call for call in calls}
    sequence: list[Exchange] = []
    prompt = ""
    for index, step in enumerate(transcript.steps):
        if index in by_step:
            sequence.append(by_step[index])
        elif isinstance(step, Message) and step.role == "user":
            sequence, prompt = [], step.text
        elif isinstance(step, Message) and step.role == "assistant" and not _turn_calls(transcript, index):
            if len(sequence) >= minimum and all(call.worked for call in sequence):
                yield Insight(
                    kind="successful_sequence",
                    confidence=min(max(len(sequence) / 10, 0.5), 0.9),
                    steps=[*(call.call_step for call in sequence), index],
                    details={"tools": [call.tool for call in sequence], "prompt": prompt[:100]},
                )
            sequence = []


def _turn_calls(transcript: Transcript, index: int) -> bool:
    """Whether the assistant's turn goes on after the message at this index."""
    for step in transcript.steps[index + 1 : index + 4]:
        if not isinstance(step, Reasoning):
            return isinstance(step, ToolCall) or (isinstance(step, Message) and step.role == "assistant")
    return False


def _long_reasoning(transcript: Transcript, minimum: int) -> Iterator[Insight]:
    for index, step in enumerate(transcript.steps):
        if not isinstance(step, Message | Reasoning) or len(step.text) < minimum:
            continue
        if isinstance(step, Reasoning) or step.role == "assistant":
            yield Insight(
                kind="long_reasoning",
                confidence=min(max(len(step.text) / 2000, 0.4), 0.8),
                steps=[index],
                details={"length": len(step.text), "excerpt": step.text[:300]},
            )


def _error_recoveries(calls: list[Exchange]) -> Iterator[Insight]:
    """Yields an insight per recovery. Confidence falls with each call between the failure and the retry."""
    for recovery in recoveries(calls):
        failure, retry = recovery.failure, recovery.retry
        details: dict[str, Any] = {
            "tool": failure.tool,
            "error": (failure.error_line or failure.text)[:200],
            "retried_with": retry.tool,
            "changed": changed_arguments(recovery),
            "between": [call.tool for call in recovery.between],
        }
        if failure.command:
            details["before"], details["after"] = ((script_of(c.call) or "")[:200] for c in (failure, retry))
        confidence = round(max(0.9 - 0.1 * len(recovery.between), 0.5), 1)
        yield Insight(
            kind="error_recovery", confidence=confidence, steps=failure.steps + retry.steps, details=details
        )
