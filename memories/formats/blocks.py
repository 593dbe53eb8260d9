"""Messages whose calls, results and thinking are parts of their content. `parts` has each dialect's."""

from collections.abc import Iterator
from itertools import groupby

from memories.formats.content import ROLES, Role, part_text, parts, said
from memories.formats.openai_chat import read_calls
from memories.formats.parts import reader_of
from memories.formats.strict_json import Object, choice
from memories.transcript import Step, ToolCall

_SPEAKERS: dict[str, Role] = {**ROLES, "tool": "user", "function": "user"}
_PYDANTIC_AI_KINDS: dict[str, Role] = {"request": "user", "response": "assistant"}


def matches(message: Object) -> bool:
    if message.get("parts") is not None:
        return True
    content = message.get("content")
    return isinstance(content, list) and any(isinstance(part, dict) and reader_of(part) for part in content)


def read(message: Object, where: str) -> Iterator[Step]:
    if "kind" in message and "role" not in message:
        role = choice(message, "kind", where, _PYDANTIC_AI_KINDS)
    else:
        role = choice(message, "role", where, _SPEAKERS)
    key = "parts" if message.get("parts") else "content"
    steps = list(read_blocks(role, message.get(key), f"{where}.{key}"))
    yield from steps
    # Gateways return thinking blocks beside OpenAI's `tool_calls`.
    if not any(isinstance(step, ToolCall) for step in steps):
        yield from read_calls(message, where)


def read_blocks(role: Role, content: object, where: str) -> Iterator[Step]:
    """Steps in the order of their blocks. Neighbouring text, media and unknown parts make one message."""
    for reader, blocks in groupby(parts(content, where), key=lambda item: reader_of(item[0])):
        if reader:
            for block, path in blocks:
                yield from reader(block, path)
        else:
            yield from said(role, "\n".join(part_text(block, path) for block, path in blocks))
