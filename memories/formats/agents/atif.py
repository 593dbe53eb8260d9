"""The Agent Trajectory Interchange Format, from v1.0, and the looser spellings that some writers use."""

from collections.abc import Iterator

from memories.formats.agents.run import Run
from memories.formats.agents.templates import framed_task
from memories.formats.content import Role, content_text, result_text, said, thought
from memories.formats.lenient_json import dig, outcome_of, text_at
from memories.formats.openai_chat import read_call
from memories.formats.records import DocumentReader, Record
from memories.formats.strict_json import Object, as_object, choice, objects, string
from memories.formats.usage import read_usage
from memories.transcript import Step, ToolCall, ToolResult

_SOURCES: dict[str, Role] = {"system": "system", "user": "user", "agent": "assistant"}


def _detect(value: object) -> bool:
    versioned = text_at(value, "schema_version").upper().startswith("ATIF")
    return versioned or (isinstance(dig(value, "steps"), list) and isinstance(dig(value, "agent"), dict))


def _read(document: Object, place: str) -> Iterator[Record]:
    run = Run(
        "atif",
        session=text_at(document, "trajectory_id") or text_at(document, "session_id"),
        agent=text_at(document, "agent", "name"),
        model=text_at(document, "agent", "model_name") or text_at(document, "agent", "model"),
        version=text_at(document, "agent", "version"),
        totals=read_usage(document.get("final_metrics")),
        outcome=outcome_of(dig(document, "extra", "success")) or outcome_of(dig(document, "extra", "reward")),
    )
    copied: list[Step] = []
    for step, where in objects(document.get("steps"), "steps"):
        if step.get("is_copied_context"):
            copied += _steps(step, where)
            continue
        run.add(_steps(step, where))
        run.spent(step.get("metrics"))
        run.saw(step.get("timestamp"))
        run.model = run.model or text_at(step, "model_name")
    run.steps = _results_after_calls(run.steps)
    run.task = framed_task(copied) or framed_task(run.steps)
    yield run.record(place)


def _steps(step: Object, where: str) -> Iterator[Step]:
    role = choice(step, "source", where, _SOURCES)
    message = content_text(step.get("message"), f"{where}.message")
    observation = as_object(step.get("observation") or {}, f"{where}.observation")
    if "results" not in observation and "content" in observation:
        # This step is only a tool result. The last word of its message is the call's id.
        yield _result(observation, step, "".join(message.split()[-1:]), f"{where}.observation")
        return
    yield from thought(string(step, "reasoning_content", where))
    yield from said(role, message)
    for call, path in objects(step.get("tool_calls"), f"{where}.tool_calls"):
        named = {"name": call.get("function_name"), **call}
        yield read_call(named, path, text_at(call, "tool_call_id") or text_at(call, "id"))
    for result, path in objects(observation.get("results"), f"{where}.observation.results"):
        yield _result(result, step, text_at(result, "source_call_id"), path)


def _result(result: Object, step: Object, call_id: str, where: str) -> ToolResult:
    text = result_text(result.get("content"), f"{where}.content")
    if not text and result.get("subagent_trajectory_ref"):
        text = "[subagent trajectory]"
    return ToolResult(call_id=call_id, text=text, is_error=_is_error(result, step))


def _is_error(result: Object, step: Object) -> bool | None:
    """Whether the call failed; None if unknown. ATIF has no error flag, so read those that writers add."""
    if isinstance(success := dig(result, "result", "success"), bool):
        return not success
    flags = (
        result.get("is_error"),
        dig(result, "extra", "is_error"),
        dig(result, "extra", "tool_result_is_error"),
        dig(step, "extra", "tool_result_is_error"),
    )
    return next((flag for flag in flags if isinstance(flag, bool)), None)


def _results_after_calls(steps: list[Step]) -> list[Step]:
    """Move each result after its call. Some writers list a turn's calls after their results."""
    to_come = {step.id for step in steps if isinstance(step, ToolCall) and step.id}
    early: dict[str, list[Step]] = {}
    ordered: list[Step] = []
    for step in steps:
        if isinstance(step, ToolResult) and step.call_id in to_come:
            early.setdefault(step.call_id, []).append(step)
            continue
        ordered.append(step)
        if isinstance(step, ToolCall):
            to_come.discard(step.id)
            ordered += early.pop(step.id, [])
    return ordered


READER = DocumentReader("ATIF trajectories", _detect, _read)
