"""Spans as people save them: OTLP JSON, Jaeger's download, and the SDKs' own dumps of single spans."""

from collections.abc import Iterator

from memories.formats.otel import otlp
from memories.formats.otel.spans import (
    Event,
    Span,
    first,
    hex_id,
    is_error,
    mapping,
    mappings,
    nanoseconds,
    text,
    whole,
)
from memories.formats.strict_json import Object

_OPENINFERENCE_KINDS = ("LLM", "TOOL", "CHAIN", "AGENT")


def read_export(value: object) -> Iterator[Span]:
    """The spans in OTLP JSON, a Jaeger download or an SDK's dump, or in a list of those."""
    for item in mappings(value if isinstance(value, list) else [value]):
        if item.keys() & otlp.RESOURCE_KEYS:
            yield from otlp.read_json(item)
        elif "traceID" in item and "spans" in item:
            processes = mapping(item.get("processes"))
            yield from (_jaeger(span, processes) for span in mappings(item["spans"]))
        elif inner := first(item, "data", "spans", "trace", "result"):
            yield from read_export(inner)
        elif item.keys() & {"span_id", "context", "context.span_id"}:
            yield _dumped(item)


def _jaeger(span: Object, processes: Object) -> Span:
    tags = _tags(span.get("tags"))
    process = mapping(span.get("process") or processes.get(text(span.get("processID"))))
    parents = [link.get("spanID") for link in mappings(span.get("references"))]
    start = whole(span.get("startTime"))
    logs = (_tags(log.get("fields")) for log in mappings(span.get("logs")))
    return Span(
        trace_id=hex_id(span.get("traceID"), 16),
        span_id=hex_id(span.get("spanID"), 8),
        parent_id=hex_id(parents[0] if parents else span.get("parentSpanID"), 8),
        name=text(span.get("operationName")),
        start=whole(start * 1000),
        end=whole((start + whole(span.get("duration"))) * 1000),
        failed=tags.get("error") in (True, "true") or is_error(tags.get("otel.status_code")),
        status_message=text(tags.get("otel.status_description")),
        attributes=tags,
        resource=_tags(process.get("tags")) | {"service.name": process.get("serviceName")},
        events=tuple(Event(text(fields.get("event")), fields) for fields in logs),
    )


def _tags(tags: object) -> Object:
    return {text(tag.get("key")): tag.get("value") for tag in mappings(tags)}


def _dumped(fields: Object) -> Span:
    span = fields | mapping(fields.get("context")) | _columns(fields, "context.")
    status, resource = mapping(span.get("status")), mapping(span.get("resource"))
    return Span(
        trace_id=hex_id(span.get("trace_id"), 16),
        span_id=hex_id(span.get("span_id"), 8),
        parent_id=hex_id(first(span, "parent_span_id", "parent_id"), 8),
        name=text(span.get("name")),
        start=nanoseconds(span.get("start_time")),
        end=nanoseconds(span.get("end_time")),
        failed=is_error(first(status, "code", "status_code") or span.get("status_code")),
        status_message=text(first(status, "message", "description") or span.get("status_message")),
        attributes=_attributes(span),
        resource=mapping(resource.get("attributes", resource)),
        events=tuple(
            Event(text(first(event, "name", "event_name")), mapping(event.get("attributes")))
            for event in mappings(first(span, "events", "span_events"))
        ),
    )


def _attributes(span: Object) -> Object:
    """Phoenix moves OpenInference's kind out of the attributes, and nests them or gives each a column."""
    attributes = mapping(span.get("attributes")) | _columns(span, "attributes.")
    if (kind := text(span.get("span_kind")).upper()) not in _OPENINFERENCE_KINDS:
        return attributes
    return {"openinference.span.kind": kind} | dict(_dotted(attributes))


def _columns(row: Object, prefix: str) -> Object:
    named = ((key.removeprefix(prefix), value) for key, value in row.items() if key.startswith(prefix))
    return {key: value for key, value in named if value is not None}


def _dotted(fields: Object, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in fields.items():
        if mappings(value):
            value = dict(enumerate(value))
        if isinstance(value, dict) and not f"{prefix}{key}".endswith((".value", "arguments")):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
