"""A trace's task and steps, from how its operations nest and follow each other."""

import re
from collections.abc import Iterable

from memories.formats.otel.operations import Operation
from memories.formats.otel.overlapping_spans import Call, MergedSteps
from memories.formats.task import infer_task
from memories.transcript import Message, Step, ToolCall, ToolResult, Transcript

_MAX_NESTING = 200  # also stops a cycle of parent ids
_HEADING = re.compile(r"\A[^\n]{1,40}:\n")


def read_timeline(operations: Iterable[Operation]) -> tuple[str, list[Step]]:
    by_id = {operation.span_id: operation for operation in operations}
    above = {op.span_id: _ancestors(op, by_id) for op in by_id.values() if op.inputs or op.outputs}
    ordered = sorted(
        (by_id[span_id] for span_id in above), key=lambda op: (op.start, len(above[op.span_id]), op.span_id)
    )
    work = _without_doubles(ordered, above)
    delegated = _delegated(ordered, above)
    models = [op for op in work if op.kind == "model" and op.span_id not in delegated]
    agents = [op for op in ordered if op.kind == "agent" and op.span_id not in delegated]
    opening = [op for op in agents if _request(op.inputs) and not (work and work[0].start < op.start)]
    task = _request(opening[0].inputs) if opening else _task_in_prompts(models)

    merged = MergedSteps()
    if opening and not any(op.inputs for op in models):
        merged.prompt(opening[0].inputs)
    _play(work, delegated, merged)
    if not any(op.outputs for op in models) and (closing := [op for op in agents if op.outputs]):
        merged.prompt(max(closing, key=lambda op: op.end).outputs)
    earlier = _earlier_calls(models[0].inputs) if models and models[0] is work[0] else 0
    return task, _without_first_calls(merged.steps, earlier)


def _ancestors(operation: Operation, by_id: dict[str, Operation]) -> list[Operation]:
    """An operation's GenAI ancestors, nearest first."""
    found = []
    for _ in range(_MAX_NESTING):
        if not (parent := by_id.get(operation.parent_id)):
            break
        if (operation := parent).kind != "other":
            found.append(parent)
    return found


def _without_doubles(ordered: list[Operation], above: dict[str, list[Operation]]) -> list[Operation]:
    """The model and tool calls, keeping one span where a framework and its library traced the same call."""
    doubles = set()
    for inner in ordered:
        for outer in above[inner.span_id][:1]:
            if outer is inner or outer.kind != inner.kind:
                continue
            if inner.kind == "model":
                doubles.add(outer.span_id)
            elif _tool_name(inner) == _tool_name(outer):
                doubles.add(inner.span_id)
    return [op for op in ordered if op.kind in ("model", "tool") and op.span_id not in doubles]


def _tool_name(operation: Operation) -> str:
    return next((step.name for step in operation.inputs if isinstance(step, ToolCall)), "")


def _delegated(ordered: list[Operation], above: dict[str, list[Operation]]) -> set[str]:
    """The ids of sub-agents' spans: those under a tool's span, or on another branch while it ran."""
    found = set()
    longest: Operation | None = None
    for op in ordered:
        during = longest and op.start < longest.end >= op.end and op.parent_id != longest.parent_id
        if during or any(outer.kind == "tool" for outer in above[op.span_id]):
            found.add(op.span_id)
        if op.kind == "tool" and not (longest and longest.end >= op.end):
            longest = op
    return found


def _play(work: list[Operation], delegated: set[str], merged: MergedSteps) -> None:
    starts = [(op.start, True, index) for index, op in enumerate(work)]
    ends = [(max(op.end, op.start + 1), False, index) for index, op in enumerate(work) if op.kind == "tool"]
    running: dict[int, Call] = {}
    for _, starting, index in sorted(starts + ends):
        op = work[index]
        match op.inputs, op.outputs:
            case [ToolCall() as call], _ if op.kind == "tool" and starting:
                running[index] = merged.start_tool(call)
            case _, [ToolResult() as result] if index in running:
                merged.answer(running.pop(index), result)
            case inputs, outputs:
                # What one agent tells another is not the user speaking.
                own = op.span_id not in delegated
                merged.prompt([step for step in inputs if own or not _is_instruction(step)])
                merged.reply(outputs)


def _is_instruction(step: Step) -> bool:
    return isinstance(step, Message) and step.role != "assistant"


def _requests(history: list[Step]) -> list[tuple[int, str]]:
    found = ((index, infer_task(Transcript(steps=[step]))) for index, step in enumerate(history))
    return [(index, request) for index, request in found if request]


def _request(history: list[Step]) -> str:
    """The user's latest request. A chat has a trace for each turn, and each repeats the earlier turns."""
    return next((request for _, request in reversed(_requests(history))), "")


def _task_in_prompts(models: list[Operation]) -> str:
    """The first prompt's request, or the second prompt's if the first is just that request in a template."""
    prompts = [requests for op in models[:10] if (requests := _requests(op.inputs))]
    if not prompts:
        return ""
    task = prompts[0][-1][1]
    bare = _HEADING.sub("", prompts[1][0][1]) if len(prompts) > 1 else task
    return bare if f"\n{bare}\n" in task and len(task) > 4 * len(bare) else task


def _earlier_calls(history: list[Step]) -> int:
    """How many tool calls came before the latest request. They belong to the runs of earlier turns."""
    latest = max((index for index, _ in _requests(history)), default=0)
    return sum(isinstance(step, ToolCall) for step in history[:latest])


def _without_first_calls(steps: list[Step], count: int) -> list[Step]:
    dropped = set([step.id for step in steps if isinstance(step, ToolCall)][:count])
    return [
        step
        for step in steps
        if not (isinstance(step, ToolCall) and step.id in dropped)
        and not (isinstance(step, ToolResult) and step.call_id in dropped)
    ]
