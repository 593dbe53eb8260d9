"""OTLP's `ExportTraceServiceRequest`, as protobuf or as JSON."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from memories.errors import Invalid, TooLarge
from memories.formats.otel.spans import (
    MAX_DEPTH,
    Event,
    Span,
    hex_id,
    is_error,
    mapping,
    mappings,
    nanoseconds,
    text,
    whole,
)
from memories.formats.otel.wire import has_more_fields
from memories.formats.strict_json import Object, objects

# The later names are those of OTLP before 1.0, which Grafana Tempo still exports.
RESOURCE_KEYS = ("resourceSpans", "resource_spans", "batches")
_SCOPE_KEYS = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_REMOTE_PARENT = 0x200
MAX_FIELDS = 1_000_000


def read_protobuf(body: bytes) -> list[Span]:
    try:
        if has_more_fields(body, ExportTraceServiceRequest.DESCRIPTOR, MAX_FIELDS):
            raise TooLarge(f"The body holds more than {MAX_FIELDS:,} fields. Export smaller batches.")
        request = ExportTraceServiceRequest.FromString(body)
    except (DecodeError, ValueError):
        raise Invalid("The body is not an ExportTraceServiceRequest in protobuf.") from None
    return read_json(MessageToDict(request))


def read_json(request: Object) -> list[Span]:
    """Read a request's spans. A malformed list raises `Invalid`; a malformed field is left empty."""
    spans = []
    for batch, where in _listed(request, RESOURCE_KEYS, ""):
        resource = _attributes(mapping(batch.get("resource")).get("attributes"))
        for scope, path in _listed(batch, _SCOPE_KEYS, f"{where}."):
            spans += [_span(span, resource) for span, _ in _listed(scope, ("spans",), f"{path}.")]
    return spans


def _listed(source: Object, keys: tuple[str, ...], where: str) -> Iterator[tuple[Object, str]]:
    for key in keys:
        yield from objects(source.get(key), where + key)


def _span(fields: Object, resource: Object) -> Span:
    span = {_plain(key): value for key, value in fields.items()}
    status = mapping(span.get("status"))
    return Span(
        trace_id=hex_id(span.get("traceid"), 16),
        span_id=hex_id(span.get("spanid"), 8),
        parent_id=hex_id(span.get("parentspanid"), 8),
        remote_parent=bool(whole(span.get("flags")) & _REMOTE_PARENT),
        name=text(span.get("name")),
        start=nanoseconds(span.get("starttimeunixnano")),
        end=nanoseconds(span.get("endtimeunixnano")),
        failed=is_error(status.get("code")),
        status_message=text(status.get("message")),
        attributes=_attributes(span.get("attributes")),
        resource=resource,
        events=tuple(
            Event(text(event.get("name")), _attributes(event.get("attributes")))
            for event in mappings(span.get("events"))
        ),
    )


def _plain(key: str) -> str:
    """Normalize a key, since exporters write either `traceId` or `trace_id`."""
    return key.replace("_", "").lower()


def _attributes(pairs: object, depth: int = 0) -> Object:
    return {text(pair.get("key")): _value(pair.get("value"), depth) for pair in mappings(pairs)}


def _value(wrapped: object, depth: int) -> Any:
    """An `AnyValue` as plain JSON. Bytes are of no use to a transcript, and become null."""
    for key, value in mapping(wrapped).items() if depth < MAX_DEPTH else ():
        match _plain(key), value:
            case "stringvalue" | "boolvalue" | "doublevalue", str() | int() | float():
                return value
            case "intvalue", str() | int():
                with suppress(ValueError):
                    return int(value)
            case "arrayvalue", dict():
                return [_value(item, depth + 1) for item in mappings(value.get("values"))]
            case "kvlistvalue", dict():
                return _attributes(value.get("values"), depth + 1)
    return None
