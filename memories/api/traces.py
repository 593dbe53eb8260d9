"""`POST /v1/traces`, as OTLP/HTTP specifies it."""

import json

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from memories.api.base import REPORT
from memories.api.json_parser import JsonParser
from memories.api.problems import problem
from memories.errors import Refusal
from memories.formats.otel import otlp
from memories.formats.otel.spans import Span
from memories.ingest.spans import Received, receive

PROTOBUF, JSON = "application/x-protobuf", "application/json"
SILENT = (
    "A trace made no run, as its spans hold no messages, tool arguments or tool results. "
    "Turn on content capture in the instrumentation."
)


class UnsupportedType(Refusal):
    status = 415
    code = "unsupported_type"


@csrf_exempt
@require_POST
def traces(request: HttpRequest) -> HttpResponse:
    try:
        actor = REPORT(request)
        spans = _spans(request)
        received = receive(actor, spans)
    except Exception as error:
        return failure(request, error)
    return _encoded(request, HttpResponse(), _receipt(spans, received))


def _spans(request: HttpRequest) -> list[Span]:
    if request.content_type == PROTOBUF:
        return otlp.read_protobuf(request.body)
    if request.content_type == JSON:
        return otlp.read_json(JsonParser().parse_body(request)) if request.body else []
    raise UnsupportedType(f"Content-Type must be {PROTOBUF} or {JSON}.")


def _receipt(spans: list[Span], received: Received) -> ExportTraceServiceResponse:
    rejected = {
        "Spans need a trace id of 16 bytes and a span id of 8.": sum(not span.identified for span in spans),
        "A trace is over its size limit, or was closed after a week without spans.": received.turned_away,
    }
    receipt = ExportTraceServiceResponse()
    if reasons := [why for why, some in (rejected | {SILENT: received.silent}).items() if some]:
        receipt.partial_success.rejected_spans = sum(rejected.values())
        receipt.partial_success.error_message = " ".join(reasons)
    return receipt


def failure(request: HttpRequest, error: Exception) -> HttpResponse:
    """An OTLP error response with the API's status and headers, except that 422 becomes 400."""
    response = problem(request, error)
    if response.status_code == 422:
        response.status_code = 400
    return _encoded(request, response, Status(message=json.loads(response.content)["detail"]))


def _encoded(request: HttpRequest, response: HttpResponse, message: Message) -> HttpResponse:
    binary = request.content_type == PROTOBUF
    response.content = message.SerializeToString() if binary else MessageToJson(message, indent=None)
    response["Content-Type"] = PROTOBUF if binary else JSON
    return response
