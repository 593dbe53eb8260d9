"""Small traces, written as OTLP JSON."""

import io
import json

from memories.formats.files import read_file

TRACE = "5b8efff798038103d269b633813fc60c"
T0 = 1_750_000_000 * 10**9
TASK = "Refund order 77 for the customer"


def wrapped(value):
    match value:
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case list():
            return {"arrayValue": {"values": [wrapped(item) for item in value]}}
        case dict():
            return {"kvlistValue": {"values": pairs(value)}}
    return {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": wrapped(value)} for key, value in attributes.items()]


def span(number, attributes, *, parent=1, at=None, until=None, events=(), **fields):
    """Span 1 is the root. Each span starts at the second of its number, unless told."""
    at = number if at is None else at
    return {
        "traceId": TRACE,
        "spanId": f"{number:016x}",
        "parentSpanId": "" if number == 1 else f"{parent:016x}",
        "startTimeUnixNano": str(T0 + at * 10**9),
        "endTimeUnixNano": T0 + int((until or at + 0.5) * 1000) * 10**6,
        "attributes": pairs(attributes),
        "events": [{"name": name, "attributes": pairs(values)} for name, values in events],
        **fields,
    }


def request(spans, resource=None):
    batch = {"resource": {"attributes": pairs(resource or {})}, "scopeSpans": [{"spans": spans}]}
    return {"resourceSpans": [batch]}


def says(role, words):
    return {"role": role, "parts": [{"type": "text", "content": words}]}


def calls(call_id, name, **arguments):
    part = {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
    return {"role": "assistant", "parts": [part]}


def answers(call_id, response):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": response}]}


def model(inputs, *outputs):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(inputs),
        "gen_ai.output.messages": json.dumps(outputs),
    }


def tool(name, result, **arguments):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(arguments),
        "gen_ai.tool.call.result": result,
    }


def root(*, events=(), **labels):
    named = {f"reasoningbank.{name}": value for name, value in labels.items()}
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "clerk"}
    return span(1, agent | named, until=99, events=events)


def refund(**labels):
    """A call that fails, one that works, and a reply. The root comes last, as exporters send it."""
    history = [says("user", TASK), calls("a", "refund", order="77"), answers("a", "No such order")]
    history += [calls("b", "refund", order="#77"), answers("b", "Refunded")]
    return [
        span(2, model(history[:1], history[1])),
        span(3, tool("refund", "No such order", order="77"), status={"code": 2}),
        span(4, model(history[:3], history[3])),
        span(5, tool("refund", "Refunded", order="#77")),
        span(6, model(history, says("assistant", "It is refunded."))),
        root(**labels),
    ]


REFUND = [TASK, "refund", "No such order", "refund", "Refunded", "It is refunded."]


def read(content):
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    return list(read_file("trace.json", io.BytesIO(data)))


def body_of(spans, resource=None):
    (record,) = read(request(spans, resource))
    return record.body


def outline(body):
    return [getattr(step, "name", None) or step.text for step in body["transcript"].steps]
