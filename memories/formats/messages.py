from collections.abc import Iterator
from itertools import islice
from typing import Any

from memories.errors import Invalid
from memories.formats import blocks, langchain, openai_chat, openai_responses
from memories.formats.strict_json import Object, objects
from memories.transcript import Step, Transcript


def read_messages(messages: list[Any], *, max_steps: int = 20_000) -> Transcript:
    """Read the messages of any provider or framework that docs/api.md lists, or raise `Invalid`.

    The dialect is detected for each message, since agent frameworks mix them in one history. Blank
    messages make no step.
    """
    found = (
        step for message, where in objects(messages, "messages") for step in read_message(message, where)
    )
    steps = list(islice(found, max_steps + 1))
    if len(steps) > max_steps:
        raise Invalid(f"messages: They make more than {max_steps:,} steps.")
    if not steps:
        raise Invalid("messages must hold at least one message with content or a tool call")
    return Transcript(steps=steps)


def read_message(message: Object, where: str) -> Iterator[Step]:
    if langchain.matches(message):
        return langchain.read(message, where)
    if openai_responses.matches(message):
        return openai_responses.read(message, where)
    if blocks.matches(message):
        return blocks.read(message, where)
    return openai_chat.read(message, where)
