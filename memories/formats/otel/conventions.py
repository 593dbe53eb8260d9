"""Reads a span's kind and steps, by the GenAI conventions (old and new) and those of tracing libraries."""

from typing import Literal

from memories.formats.content import Role, said
from memories.formats.otel.messages import flattened, read_steps
from memories.formats.otel.spans import Span, first, mapping, mappings, structured, text
from memories.formats.results import read_result
from memories.formats.strict_json import Object, kind_of, read_arguments
from memories.transcript import Step, ToolCall

Kind = Literal["model", "tool", "agent", "other"]
Content = tuple[list[Step], list[Step]]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "llm", "completion"), "model"),
    **dict.fromkeys(("execute_tool", "tool"), "tool"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "agent", "chain", "workflow"), "agent"),
    **dict.fromkeys(("ai.generatetext.dogenerate", "ai.streamtext.dostream"), "model"),
    "ai.toolcall": "tool",
}
_KIND_KEYS = (
    *("langsmith.span.kind", "gen_ai.operation.name", "openinference.span.kind", "llm.request.type"),
    *("traceloop.span.kind", "ai.operationId"),
)
_DETAILS = ("gen_ai.client.inference.operation.details", "gen_ai.content.prompt", "gen_ai.content.completion")
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_HIDDEN = "__REDACTED__"  # OpenInference's stand-in for content that it was told not to record
_INPUT = ("input.value", "traceloop.entity.input", "gen_ai.prompt")
_OUTPUT = ("output.value", "traceloop.entity.output", "gen_ai.completion")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name", "ai.toolCall.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "ai.toolCall.args",
)
_RESULT = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response", "ai.toolCall.result")
_REQUEST_KEYS = ("task", "input", "question", "query", "prompt", "user_prompt", "message")
_REPLY_KEYS = ("output", "answer", "result", "response")


def attributes_of(span: Span) -> Object:
    """The span's attributes, with those of the events that may carry its content instead."""
    sources = [*(event.attributes for event in span.events if event.name in _DETAILS), span.attributes]
    return {key: value for source in sources for key, value in source.items() if value != _HIDDEN}


def read_content(span: Span, attributes: Object) -> tuple[Kind, list[Step], list[Step]]:
    """The span's kind, input steps and output steps. For a tool, the steps are its call and its result."""
    names = [name for key in _KIND_KEYS if (name := text(attributes.get(key)).lower())]
    # A span that names no kind (older conventions) counts as a model call if it has messages.
    kind = next((_KINDS[name] for name in names if name in _KINDS), "other" if names else "model")
    if kind == "other":
        return kind, [], []
    if kind == "tool":
        return kind, *_tool(span, attributes)
    inputs, outputs = _conversation(span, attributes)
    if names:
        inputs = inputs or _payload(first(attributes, *_INPUT), "user", _REQUEST_KEYS)
        outputs = outputs or _payload(first(attributes, *_OUTPUT), "assistant", _REPLY_KEYS)
    return kind if names or inputs or outputs else "other", inputs, outputs


def _conversation(span: Span, attributes: Object) -> Content:
    # Google's Agent Development Kit keeps its content under names of its own.
    request = mapping(structured(attributes.get("gcp.vertex.agent.llm_request")))
    response = mapping(structured(attributes.get("gcp.vertex.agent.llm_response")))
    inputs = (
        first(attributes, "gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages")
        or flattened(attributes, "llm.input_messages")
        or flattened(attributes, "gen_ai.prompt")
        or _message_events(span)
        or request.get("contents")
    )
    outputs = (
        first(attributes, "gen_ai.output.messages", "gen_ai.completion")
        or flattened(attributes, "llm.output_messages")
        or flattened(attributes, "gen_ai.completion")
        or _choices(span)
        or response.get("content")
        or _vercel_reply(attributes)
    )
    system = read_steps({"content": attributes.get("gen_ai.system_instructions")}, "system")
    prompt = read_steps(inputs, "user")
    return [step for step in system if step not in prompt] + prompt, read_steps(outputs, "assistant")


def _vercel_reply(attributes: Object) -> list[Object]:
    calls = [
        call | {"type": "tool-call"} for call in mappings(structured(attributes.get("ai.response.toolCalls")))
    ]
    return [
        {
            "role": "assistant",
            "content": [{"type": "text", "text": text(attributes.get("ai.response.text"))}, *calls],
        }
    ]


def _message_events(span: Span) -> list[Object]:
    events = (event for event in span.events if event.name in _MESSAGE_EVENTS)
    return [event.attributes | {"role": _MESSAGE_EVENTS[event.name]} for event in events]


def _choices(span: Span) -> list[Object]:
    messages = (event.attributes.get("message") for event in span.events if event.name == "gen_ai.choice")
    return [mapping(structured(message)) or {"content": message} for message in messages]


def _payload(raw: object, role: Role, keys: tuple[str, ...]) -> list[Step]:
    """Read `input.value` or `output.value`, which may hold text, messages or a function's arguments."""
    value = structured(raw)
    if isinstance(value, str):
        return [] if value.lstrip().startswith('{"') else said(role, value)
    fields = mapping(value) | mapping(mapping(value).get("kwargs")) | mapping(mapping(value).get("inputs"))
    if words := next((fields[key] for key in keys if isinstance(fields.get(key), str)), ""):
        return said(role, words)
    choices = [choice.get("message") for choice in mappings(fields.get("choices"))]
    listed = mappings(choices[:1] or first(fields, "messages", *keys) or value)
    return read_steps([item for item in listed if "role" in item or kind_of(item)], role)


def _tool(span: Span, attributes: Object) -> Content:
    given = read_arguments(first(attributes, *_ARGUMENTS, *_INPUT), "arguments")
    if {"input_str", "kwargs"} <= given.keys():  # OpenLLMetry records all that LangChain tells its callback
        attributes = {"tool_call.id": mapping(given["kwargs"]).get("tool_call_id")} | attributes
        given = read_arguments(given.get("inputs", given["input_str"]), "arguments")
    call = ToolCall(
        id=text(first(attributes, *_CALL_ID)),
        name=text(first(attributes, *_TOOL_NAME)) or span.name.removeprefix("execute_tool ") or "unknown",
        arguments=given,
    )
    failed = span.failed or bool(attributes.get("error.type"))
    # A status of OK says only that nothing was raised: the result may still report a failure.
    result = read_result(call.id, first(attributes, *_RESULT, *_OUTPUT), "result", is_error=failed or None)
    result.text = result.text or (_error(span) if failed else "")
    return [call], [result]


def _error(span: Span) -> str:
    raised = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    exception = ": ".join(filter(None, (text(raised.get(f"exception.{key}")) for key in ("type", "message"))))
    return exception or span.status_message or text(span.attributes.get("error.type"))
