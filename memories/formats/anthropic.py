"""Anthropic Messages, where calls, results and thinking are blocks of a message's content."""

from collections.abc import Iterator
from itertools import groupby

from memories.formats.content import ROLES, Role, content_text, part_text, parts, result_text, said, thought
from memories.formats.openai_chat import read_call, read_calls
from memories.formats.strict_json import Object, choice, flag, identifier, kind_of
from memories.transcript import Step, ToolCall, ToolResult

_SPEAKERS: dict[str, Role] = {**ROLES, "tool": "user"}


def matches(message: Object) -> bool:
    content = message.get("content")
    return isinstance(content, list) and any(isinstance(part, dict) and _is_step(part) for part in content)


def read(message: Object, where: str) -> Iterator[Step]:
    role = choice(message, "role", where, _SPEAKERS)
    steps = list(read_blocks(role, message.get("content"), f"{where}.content"))
    yield from steps
    # Gateways return thinking blocks beside OpenAI's `tool_calls`.
    if not any(isinstance(step, ToolCall) for step in steps):
        yield from read_calls(message, where)


def read_blocks(role: Role, content: object, where: str) -> Iterator[Step]:
    """Steps in the order of their blocks. Neighbouring text and media make one message."""
    for are_steps, blocks in groupby(parts(content, where), key=lambda item: _is_step(item[0])):
        if are_steps:
            for block, path in blocks:
                yield from _read_block(block, path)
        else:
            yield from said(role, "\n".join(part_text(block, path) for block, path in blocks))


def _is_step(block: Object) -> bool:
    # The suffixes cover tools that the provider runs: `server_tool_use`, `web_search_tool_result`.
    return kind_of(block).endswith(("tool_use", "tool_result", "thinking"))


def _read_block(block: Object, where: str) -> Iterator[Step]:
    kind = kind_of(block)
    if kind.endswith("tool_use"):
        yield read_call(block, where, identifier(block, "id", where))
    elif kind.endswith("tool_result"):
        yield ToolResult(
            call_id=identifier(block, "tool_use_id", where),
            text=result_text(block.get("content"), f"{where}.content"),
            is_error=flag(block, "is_error", where),
        )
    else:
        yield from thought(content_text(block.get("thinking"), f"{where}.thinking"))
