"""Reads files of spans. A trace may be spread over the whole file, so runs are yielded only at its end."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from memories.errors import Invalid
from memories.formats import jsonl
from memories.formats.otel import limits
from memories.formats.otel.exports import read_export
from memories.formats.otel.operations import Operation, read_operations
from memories.formats.otel.runs import conversation_of, in_parts, run_body
from memories.formats.records import Limits, Reader, Record, Refused
from memories.formats.source import Source
from memories.formats.strict_json import Object

_KEY = re.compile(r'"(\w{1,30})"\s*:')
_SIGNS = (
    {"resourceSpans"},
    {"resource_spans"},
    {"batches", "spans"},
    {"traceID", "operationName"},
    {"trace_id", "span_id", "start_time", "attributes"},
    {"span_kind", "start_time", "status_code"},
)
_NO_CONTENT = "no trace holds GenAI or OpenInference content: turn on message capture in the instrumentation"


def detect(source: Source) -> bool:
    """Whether the file holds spans. A run that only quotes spans in its text or metadata does not count."""
    keys = _KEY.findall(source.head)
    return (
        any(sign <= set(keys) for sign in _SIGNS)
        and not {"messages", "log", "role", "steps"} & set(keys[:5])
        and jsonl.is_json(source)
        and not any(line.keys() & {"messages", "message", "log"} for line in jsonl.head_objects(source))
    )


def read(source: Source, file_limits: Limits) -> Iterator[Record | Refused]:
    traces: dict[str, list[Operation]] = defaultdict(list)
    reported = False
    for parsed in jsonl.values(source, file_limits):
        if refused := parsed if isinstance(parsed, Refused) else _take(parsed, traces):
            reported = True
            yield refused
    for turns in _conversations(traces):
        if body := _body(op for trace_id in turns for op in traces[trace_id]):
            reported = True
            yield Record("trajectory", body, f"{source.name} (trace {turns[0]})")
    if not reported:
        yield Refused(source.name, _NO_CONTENT)


def _take(parsed: jsonl.Parsed, traces: dict[str, list[Operation]]) -> Refused | None:
    try:
        spans = list(read_export(parsed.value))
    except Invalid as error:
        return Refused(parsed.place, str(error))
    for operation in read_operations(spans):
        traces[operation.trace_id].append(operation)
    if nameless := sum(not span.identified for span in spans):
        return Refused(parsed.place, f"{nameless} of its spans have no valid trace id and span id")
    return None


def _conversations(traces: dict[str, list[Operation]]) -> Iterator[list[str]]:
    """The ids of the traces that make each run."""
    turns = defaultdict(list)
    for trace_id, operations in traces.items():
        turns[conversation_of(operations) or trace_id].append(trace_id)
    for ids in turns.values():
        ids.sort(key=lambda trace_id: min(op.start for op in traces[trace_id]))
        yield from in_parts((each, sum(len(op.model_dump_json()) for op in traces[each])) for each in ids)


def _body(operations: Iterable[Operation]) -> Object | None:
    distinct = {
        (op.trace_id, op.span_id): op for op in sorted(operations, key=lambda op: op.version)
    }.values()
    cutoff = limits.cutoff((op.rank, len(op.model_dump_json())) for op in distinct)
    body = run_body((op for op in distinct if op.rank < cutoff), truncated=cutoff != limits.UNCUT)
    # A file's receipts may be another bank's, and one unknown receipt would have the run refused.
    return body and body | {"retrieval_ids": []}


READER = Reader("OpenTelemetry traces (OTLP JSON, Jaeger, lists of spans)", detect, read)
