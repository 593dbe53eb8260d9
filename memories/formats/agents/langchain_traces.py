"""Traces of LangChain and LangGraph, as Langfuse and LangSmith export them.

Every span repeats the conversation so far, so the run is read from the span that saw the most of it.
"""

from collections.abc import Iterator
from datetime import timedelta

from memories.errors import Invalid
from memories.formats.agents.run import Run
from memories.formats.content import Role, result_text, said
from memories.formats.exchanges import messages_in
from memories.formats.lenient_json import decoded, dig, text_at
from memories.formats.messages import read_message
from memories.formats.records import DocumentReader, Record
from memories.formats.strict_json import Object, objects, read_arguments
from memories.formats.usage import Usage, read_usage
from memories.transcript import Message, Step, ToolCall, ToolResult

_TEXT_KEYS = ("input", "question", "query", "output", "answer", "result")
_MAX_SECONDS = 10**9


def _detect(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    is_langfuse = "observations" in value or "projectId" in value
    is_langfuse = is_langfuse and "input" in value and "id" in value
    return is_langfuse or bool(dig(value, "trace", "id")) or {"run_type", "inputs"} <= value.keys()


def _read(document: Object, place: str) -> Iterator[Record]:
    trace = document["trace"] if dig(document, "trace", "id") else document
    listed = document.get("observations") or trace.get("observations") or trace.get("child_runs")
    spans = [span for span in listed if isinstance(span, dict)] if isinstance(listed, list) else []
    spans.sort(key=lambda span: text_at(span, "startTime") or text_at(span, "start_time"))
    run = Run("langchain", session=text_at(trace, "id"), agent=text_at(trace, "name"))
    run.model = next(filter(None, map(_model, [*spans, trace])), "")
    run.version = text_at(trace, "version") or text_at(trace, "release")
    run.totals = _usage(trace)
    for span in spans:
        if _model(span):  # any other span's counts are those of its children
            run.spent(_usage(span) or span.get("usageDetails") or span.get("usage"))
    run.steps = max(map(_conversation, [trace, *spans]), key=_fullness)
    if not any(isinstance(step, ToolCall) for step in run.steps):
        answer = len(run.steps) - (_roles(run.steps[-1:]) == {"assistant"})
        run.steps[answer:answer] = [step for span in spans for step in _tool_steps(span)]
    run.saw(trace.get("timestamp"), trace.get("start_time"), trace.get("end_time"))
    if run.start and isinstance(latency := trace.get("latency"), int | float) and 0 < latency < _MAX_SECONDS:
        run.end = run.start + timedelta(seconds=latency)
    yield run.record(place)


def _model(span: Object) -> str:
    return text_at(span, "model") or text_at(span, "extra", "metadata", "ls_model_name")


def _usage(span: Object) -> Usage:
    return read_usage(span | {"input": None, "output": None})  # here those are content, which may be a number


def _sides(span: Object) -> tuple[object, object]:
    return decoded(span.get("input", span.get("inputs"))), decoded(span.get("output", span.get("outputs")))


def _is_tool(span: Object) -> bool:
    return span.get("type") == "TOOL" or span.get("run_type") == "tool"


def _conversation(span: Object) -> list[Step]:
    """A span's steps. A graph's output already includes its input; a model's is only the reply."""
    if _is_tool(span):
        return []
    given, returned = _sides(span)
    output = _steps(returned, "assistant")
    return output if "user" in _roles(output) else _steps(given, "user") + output


def _steps(value: object, role: Role) -> list[Step]:
    if isinstance(value, str):
        return said(role, value)
    # Langfuse lists the tools on offer as messages from a tool.
    messages = [message for message in messages_in(value) if dig(message, "content", "type") != "function"]
    if not messages:
        return said(role, next(filter(None, (text_at(value, key) for key in _TEXT_KEYS)), ""))
    try:
        return [
            step for message, where in objects(messages, "messages") for step in read_message(message, where)
        ]
    except Invalid:
        return []


def _roles(steps: list[Step]) -> set[str]:
    return {step.role for step in steps if isinstance(step, Message)}


def _fullness(steps: list[Step]) -> tuple[bool, int, bool]:
    """A sort key for how complete a conversation is. In a tie the trace wins: it has the user's input."""
    roles = _roles(steps)
    return (
        "user" in roles,
        sum(isinstance(step, ToolCall | ToolResult) for step in steps),
        "assistant" in roles,
    )


def _tool_steps(span: Object) -> Iterator[Step]:
    if _is_tool(span):
        given, returned = _sides(span)
        failed = span.get("level") == "ERROR" or bool(span.get("error"))
        output = returned or span.get("statusMessage") or span.get("error")
        yield ToolCall(name=text_at(span, "name") or "tool", arguments=read_arguments(given, "input"))
        yield ToolResult(text=result_text(output, "output"), is_error=failed)


READER = DocumentReader("Langfuse and LangSmith traces", _detect, _read)
