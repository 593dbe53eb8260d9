"""Traces as Langfuse and LangSmith export them.

Every span repeats the conversation so far, so the run is read from the span that saw the most of it.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from memories.errors import Invalid
from memories.formats import jsonl
from memories.formats.agents.run import Run
from memories.formats.agents.scores import verdict_of
from memories.formats.content import Role, said
from memories.formats.exchanges import messages_in
from memories.formats.lenient_json import decoded, dig, text_at
from memories.formats.otel.messages import read_steps
from memories.formats.otel.spans import mappings
from memories.formats.records import DocumentReader, Limits, Reader, Record, Refused
from memories.formats.results import read_result
from memories.formats.source import Source
from memories.formats.strict_json import Object, read_arguments
from memories.formats.usage import Usage, read_usage
from memories.transcript import Message, Step, ToolCall, ToolResult

_TEXT_KEYS = ("input", "question", "query", "output", "answer", "result")
_MAX_SECONDS = 10**9
_MAX_NESTING = 50


def _is_langsmith_run(value: object) -> bool:
    return isinstance(value, dict) and {"run_type", "inputs"} <= value.keys()


def _detect(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and all(map(_is_langsmith_run, value))
    if not isinstance(value, dict):
        return False
    is_langfuse = "observations" in value or "projectId" in value
    is_langfuse = is_langfuse and "input" in value and "id" in value
    return is_langfuse or bool(dig(value, "trace", "id")) or _is_langsmith_run(value)


def _read(document: Object | list[Object], place: str) -> Iterator[Record | Refused]:
    if isinstance(document, list):
        yield from _read_flat(document, place)
        return
    trace = document["trace"] if dig(document, "trace", "id") else document
    listed = mappings(document.get("observations") or trace.get("observations"))
    yield _run(trace | {"scores": trace.get("scores") or document.get("scores")}, listed, place)


def _detect_lines(source: Source) -> bool:
    return _detect(list(jsonl.head_objects(source)))


def _read_lines(source: Source, limits: Limits) -> Iterator[Record | Refused]:
    spans = []
    for line in jsonl.values(source, limits):
        if isinstance(line, Refused):
            yield line
        elif _is_langsmith_run(line.value):
            spans.append(line.value)
        else:
            yield Refused(line.place, "the line is not a LangSmith run, as the lines above it are")
    yield from _read_flat(spans, source.name)


def _read_flat(spans: list[Object], place: str) -> Iterator[Record | Refused]:
    """LangSmith lists the spans of many traces side by side, and calls each a run."""
    parents = {text_at(span, "id"): text_at(span, "parent_run_id") for span in spans}
    traces = defaultdict(list)
    for number, span in enumerate(spans):
        root = text_at(span, "id")
        for _ in range(_MAX_NESTING):
            root = parents.get(root) or root
        traces[text_at(span, "trace_id") or root or str(number)].append(span)
    for name, members in traces.items():
        top = min(members, key=lambda span: (bool(span.get("parent_run_id")), text_at(span, "start_time")))
        where = f"{place} (trace {name[:100]})"
        try:
            yield _run(top, [span for span in members if span is not top], where)
        except Invalid as error:
            yield Refused(where, str(error))


def _descendants(span: Object) -> Iterator[Object]:
    for child in mappings(span.get("child_runs")):
        yield child
        yield from _descendants(child)


def _run(trace: Object, listed: list[Object], place: str) -> Record:
    spans = listed or list(_descendants(trace))
    spans.sort(key=lambda span: text_at(span, "startTime") or text_at(span, "start_time"))
    run = Run("langchain", session=text_at(trace, "id"), agent=text_at(trace, "name"))
    run.model = next(filter(None, map(_model, [*spans, trace])), "")
    run.version = text_at(trace, "version") or text_at(trace, "release")
    run.totals = _usage(trace)
    run.subject_id = text_at(trace, "userId")
    run.refs = [ref for ref in (text_at(trace, "sessionId") or _thread(trace),) if ref]
    run.outcome, run.feedback = verdict_of(trace)
    for span in spans:
        if _model(span):  # any other span's counts are those of its children
            cost = {"cost": dig(span, "costDetails", "total") or span.get("calculatedTotalCost")}
            run.spent(
                read_usage(span.get("usageDetails") or span.get("usage")) | read_usage(cost) | _usage(span)
            )
    run.steps = max(map(_conversation, [trace, *spans]), key=_fullness)
    if not any(isinstance(step, ToolCall) for step in run.steps):
        answer = len(run.steps) - (_roles(run.steps[-1:]) == {"assistant"})
        run.steps[answer:answer] = [step for span in spans for step in _tool_steps(span)]
    run.saw(trace.get("timestamp"), trace.get("start_time"), trace.get("end_time"))
    if run.start and isinstance(latency := trace.get("latency"), int | float) and 0 < latency < _MAX_SECONDS:
        run.end = run.start + timedelta(seconds=latency)
    return run.record(place)


def _thread(span: Object) -> str:
    metadata = dig(span, "extra", "metadata")
    return text_at(metadata, "thread_id") or text_at(metadata, "session_id")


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
    return read_steps(messages, role)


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
        name = text_at(span, "name").removeprefix("execute_tool ") or "tool"
        yield ToolCall(name=name, arguments=read_arguments(given, "input"))
        yield read_result("", output, "output", is_error=failed or None)


READER = DocumentReader("Langfuse and LangSmith traces", _detect, _read)
LINES_READER = Reader(READER.name, _detect_lines, _read_lines)
