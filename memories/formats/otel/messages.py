"""Messages inside spans. A sender cannot fix an exported span, so unreadable parts are skipped."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from memories.errors import Invalid
from memories.formats import langchain, openai_responses
from memories.formats.content import ROLES, Role, result_text, said, thought
from memories.formats.messages import read_messages
from memories.formats.otel.spans import first, mapping, mappings, structured, text
from memories.formats.results import read_result
from memories.formats.strict_json import Object, kind_of, read_arguments
from memories.transcript import Step, ToolCall, ToolResult

_SPEAKERS: dict[str, Role] = {**ROLES, "agent": "assistant"}
_CALLS = ("tool_call", "server_tool_call", "tool_use", "toolUse", "function_call", "functionCall")
_RESULTS = ("tool_call_response", "server_tool_call_response", "tool_result", "toolResult")
_RESULTS_BY_KEY = ("toolResult", "function_response", "functionResponse")
_MEDIA = {"image", "image_url", "audio", "video", "blob", "uri", "file", "document"}
_INDEXED = re.compile(r"([0-9]{1,6})\.(.+)", re.DOTALL)


def read_steps(messages: object, default: Role) -> list[Step]:
    """Read one message or a list, possibly as JSON text. `default` is the role where none is given."""
    value = structured(messages)
    if isinstance(value, str):
        return said(default, value)
    return [step for message in _listed(value) for step in _message(message, default)]


def _listed(value: object) -> list[Object]:
    """The messages, also in a whole request or response. LangChain nests them in a batch of one."""
    if isinstance(value, dict) and "role" not in value:
        if replies := first(value, "generations", "choices"):
            return [
                mapping(reply.get("message")) or {"content": reply.get("text")}
                for reply in _listed(replies)[:1]
            ]
        value = value.get("messages", value)
    if isinstance(value, list) and value and isinstance(value[0], list):
        value = value[0]
    return mappings(value if isinstance(value, list) else [value])


def flattened(attributes: Object, prefix: str) -> list[Object]:
    """The messages in keys such as `PREFIX.0.message.role` (OpenInference) or `PREFIX.0.role`."""
    return [
        message
        | {
            "contents": _items(message, "contents", "message_content"),
            "tool_calls": _items(message, "tool_calls", "tool_call"),
        }
        for message in _items(attributes, prefix, "message")
    ]


def _items(attributes: Object, prefix: str, wrapper: str) -> list[Object]:
    items: dict[int, Object] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(f"{prefix}.") and (found := _INDEXED.fullmatch(key, len(prefix) + 1)):
            items[int(found[1])][found[2].removeprefix(f"{wrapper}.")] = value
    return [items[index] for index in sorted(items)]


def _message(message: Object, default: Role) -> Iterator[Step]:
    is_vercels = any(kind_of(part).startswith("tool-") for part in mappings(message.get("content")))
    if "parts" not in message and (
        is_vercels or langchain.matches(message) or openai_responses.matches(message)
    ):
        with suppress(Invalid):
            yield from read_messages([message]).steps
            return
    role = text(message.get("role")).lower()
    content = message.get("parts") or message.get("contents") or message.get("content")
    parts = _parts(content)
    if role in ("tool", "function") and not any(map(_as_result, parts)):
        texts = [text(first(part, "text", "content")) for part in parts]
        yield _result(message | {"content": "\n".join(texts) if any(texts) else content})
        return
    for part in parts:
        yield from _part(part, _SPEAKERS.get(role, default))
    yield from map(_call, mappings(structured(message.get("tool_calls"))))
    if name := first(message, "function_call_name", "function_call.name"):
        arguments = first(message, "function_call_arguments_json", "function_call.arguments")
        yield _call({"name": name, "arguments": arguments})


def _parts(content: object) -> list[Object]:
    """Content as a list of parts. JSON text counts as parts only if every item looks like one."""
    if isinstance(content, list):
        return [{"text": part} if isinstance(part, str) else mapping(part) for part in content]
    parts = mappings(structured(content))
    if parts and all(map(_is_part, parts)):
        return parts
    return [{"text": result_text(content, "content")}]


def _is_part(part: Object) -> bool:
    known = kind_of(part) in {"text", "thinking", *_CALLS, *_RESULTS, *_MEDIA}
    return known or (len(part) == 1 and part.keys() <= {"text", *_CALLS, *_RESULTS_BY_KEY})


def _as_result(part: Object) -> Object:
    return part if kind_of(part) in _RESULTS else mapping(first(part, *_RESULTS_BY_KEY))


def _part(part: Object, role: Role) -> list[Step]:
    kind = kind_of(part)
    if result := _as_result(part):
        return [_result(result)]
    if call := part if kind in _CALLS else mapping(first(part, *_CALLS)):
        return [_call(call)]
    if kind in _MEDIA:
        medium = text(part.get("modality")) or kind.removesuffix("_url")
        return said(role, f"[{medium}]" if medium in ("image", "audio", "video") else "[file]")
    words = text(first(part, "content", "text", "thinking"))
    return thought(words) if kind in ("reasoning", "thinking") or part.get("thought") else said(role, words)


def _call(fields: Object) -> ToolCall:
    flat = {key.removeprefix("tool_call.").removeprefix("function."): value for key, value in fields.items()}
    call = flat | mapping(fields.get("function"))
    return ToolCall(
        id=text(first(call, "id", "toolUseId")),
        name=text(call.get("name")) or "unknown",
        arguments=read_arguments(first(call, "arguments", "args", "input"), "arguments"),
    )


def _result(result: Object) -> ToolResult:
    call_id = text(first(result, "tool_call_id", "tool_use_id", "toolUseId", "id"))
    is_error = result.get("is_error") is True or result.get("status") == "error" or None
    return read_result(call_id, first(result, "response", "result", "content"), "result", is_error=is_error)
