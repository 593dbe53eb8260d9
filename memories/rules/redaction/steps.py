from collections.abc import Callable, Collection
from typing import Any

from memories.rules.redaction import Redactor, clean
from memories.transcript import Step, ToolCall, ToolResult


def redact_step(step: Step, scrub: Callable[[str], str], fields: Collection[str]) -> Step:
    """Redacts a step, except its ids. `scrub` is `redact` with these `fields`, which callers may cache."""
    return rewrite_step(step, scrub, Redactor(fields).json)


def rewrite_step(step: Step, text: Callable[[str], str], json: Callable[[Any], Any]) -> Step:
    if isinstance(step, ToolCall):
        changes = {"id": clean(step.id), "name": text(step.name), "arguments": json(step.arguments)}
        return step.model_copy(update=changes)
    if isinstance(step, ToolResult):
        return step.model_copy(update={"call_id": clean(step.call_id), "text": text(step.text)})
    return step.model_copy(update={"text": text(step.text)})
