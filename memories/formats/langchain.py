"""LangChain messages: plain (`type`), wrapped (`type` and `data`) or serialized (`lc`, `id`, `kwargs`)."""

from collections.abc import Iterator

from memories.errors import Invalid
from memories.formats import openai_chat, openai_responses
from memories.formats.blocks import read_blocks
from memories.formats.content import ROLES, Role, parts, thought
from memories.formats.results import read_result
from memories.formats.strict_json import Object, as_object, identifier, kind_of, objects, string
from memories.transcript import Step, ToolCall

_TYPES = {"system", "human", "ai", "tool", "function", "chat"}


def matches(message: Object) -> bool:
    if "lc" in message and "kwargs" in message:
        return True
    kind = _plain_type(kind_of(message))
    return kind in _TYPES and (kind == "chat" or "role" not in message)


def read(message: Object, where: str) -> Iterator[Step]:
    kind, fields, where = _unwrap(message, where)
    if kind == "chat":
        yield from openai_chat.read(fields, where)
    elif kind in ROLES:
        yield from _read_turn(ROLES[kind], fields, where)
    else:
        # The status `success` says only that nothing was raised: the text may still report a failure.
        is_error = string(fields, "status", where) == "error" or None
        call_id = identifier(fields, "tool_call_id", where)
        yield read_result(call_id, fields.get("content"), f"{where}.content", is_error=is_error)


def _plain_type(name: str) -> str:
    """A message type's short name: `ai` for `AIMessageChunk`, `AIMessage` and `ai`."""
    return name.removesuffix("Chunk").removesuffix("Message").lower()


def _unwrap(message: Object, where: str) -> tuple[str, Object, str]:
    """The message's type, its fields, and their path."""
    if "lc" in message and "kwargs" in message:
        path = message.get("id")
        name = path[-1] if isinstance(path, list) and path else None
        if not isinstance(name, str) or _plain_type(name) not in _TYPES:
            raise Invalid(f"{where}.id must be a list that ends in a message class, such as HumanMessage")
        return _plain_type(name), as_object(message["kwargs"], f"{where}.kwargs"), f"{where}.kwargs"
    kind = _plain_type(kind_of(message))
    if "data" in message and "content" not in message:
        return kind, as_object(message["data"], f"{where}.data"), f"{where}.data"
    return kind, message, where


def _read_turn(role: Role, fields: Object, where: str) -> Iterator[Step]:
    """Read a turn, with each call once. LangChain may list a call as parsed, raw and a content block."""
    raw = as_object(fields.get("additional_kwargs") or {}, f"{where}.additional_kwargs")
    calls = list(_parsed_calls(fields, where))
    calls = calls or list(openai_chat.read_calls(raw, f"{where}.additional_kwargs"))
    listed = {call.id for call in calls}
    yield from openai_chat.read_reasoning(raw)
    for step in _read_content(role, fields.get("content"), f"{where}.content"):
        if not (isinstance(step, ToolCall) and step.id in listed):
            yield step
    yield from calls


def _parsed_calls(fields: Object, where: str) -> Iterator[ToolCall]:
    yield from openai_chat.read_calls(fields, where)
    for call, path in objects(fields.get("invalid_tool_calls"), f"{where}.invalid_tool_calls"):
        named = {**call, "name": call.get("name") or "unknown"}
        yield openai_chat.read_call(named, path, identifier(call, "id", path))


def _read_content(role: Role, content: object, where: str) -> Iterator[Step]:
    """Yield the steps in content blocks, which are LangChain's own or the model provider's."""
    blocks = list(parts(content, where))
    if not any(openai_responses.matches(block) for block, _ in blocks):
        yield from read_blocks(role, content, where)
        return
    for block, path in blocks:
        if kind_of(block) == "reasoning" and "reasoning" in block:
            yield from thought(string(block, "reasoning", path))
        elif kind_of(block).endswith("tool_call") and "args" in block:
            yield openai_chat.read_call(block, path, identifier(block, "id", path))
        elif openai_responses.matches(block):
            yield from openai_responses.read(block, path)
        else:
            yield from read_blocks(role, block, path)
