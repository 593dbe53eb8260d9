"""OpenAI Chat Completions messages, and the many servers that imitate them."""

from collections.abc import Iterator

from memories.errors import Invalid
from memories.formats.content import ROLES, Role, content_text, said, thought
from memories.formats.results import read_result
from memories.formats.strict_json import (
    Object,
    as_object,
    choice,
    flag,
    identifier,
    objects,
    read_arguments,
    required_string,
    string,
)
from memories.transcript import Step, ToolCall

_SPEAKERS: dict[str, Role | None] = {**ROLES, "tool": None, "function": None}
_NOT_CONTENT = {"parts", "text", "message"}


def read(message: Object, where: str) -> Iterator[Step]:
    role = choice(message, "role", where, _SPEAKERS)
    # SDKs leave out an assistant's empty content. Elsewhere its absence means that text would be lost.
    if "content" not in message and (role != "assistant" or message.keys() & _NOT_CONTENT):
        raise Invalid(f"{where}.content is required")
    if role is None:
        call_id, is_error = identifier(message, "tool_call_id", where), flag(message, "is_error", where)
        yield read_result(call_id, message.get("content"), f"{where}.content", is_error=is_error)
        return
    yield from read_reasoning(message)
    yield from said(role, content_text(message.get("content"), f"{where}.content"))
    yield from said(role, string(message, "refusal", where))
    yield from read_calls(message, where)


def read_reasoning(message: Object) -> list[Step]:
    text = message.get("reasoning_content") or message.get("reasoning")
    return thought(text) if isinstance(text, str) else []


def read_calls(message: Object, where: str) -> Iterator[ToolCall]:
    """Read `tool_calls`, or else the legacy `function_call`."""
    for call, path in objects(message.get("tool_calls"), f"{where}.tool_calls"):
        call_id = identifier(call, "id", path)
        if key := next((key for key in ("function", "custom") if call.get(key) is not None), None):
            yield read_call(call[key], f"{path}.{key}", call_id)
        else:
            yield read_call(call, path, call_id)
    if message.get("function_call") and not message.get("tool_calls"):
        yield read_call(message["function_call"], f"{where}.function_call", "")


def read_call(value: object, where: str, call_id: str) -> ToolCall:
    function = as_object(value, where)
    key = next((key for key in ("args", "input") if key in function), "arguments")
    return ToolCall(
        id=call_id,
        name=required_string(function, "name", where),
        arguments=read_arguments(function.get(key), f"{where}.{key}"),
    )
