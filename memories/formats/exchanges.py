"""The messages inside a request to a model, or inside its response."""

from typing import Any

from memories.formats.lenient_json import dig

_LISTS = ("messages", "traj", "contents", "input", "output")
_SINGLES = ("generations", "message", "new_message", "content")
_MAX_WRAPPERS = 5


def is_message(value: object) -> bool:
    if not isinstance(value, dict) or "title" in value:
        return False
    typed = "type" in value and bool(value.keys() & {"content", "data", "kwargs", "call_id", "summary"})
    return "role" in value or typed or {"kind", "parts"} <= value.keys()


def messages_in(value: object, wrappers: int = _MAX_WRAPPERS) -> list[Any]:
    """Find the messages in a value, without validating them. Return [] if it has none."""
    if not wrappers:
        return []
    if isinstance(value, list):
        if any(map(is_message, value)):
            return value
        if len(value) == 2 and value[0] in ("system", "user", "human", "assistant", "ai"):
            return [{"role": value[0], "content": value[1]}]
        return [message for item in value for message in messages_in(item, wrappers - 1)]
    if not isinstance(value, dict):
        return []
    if is_message(value):
        return [value]
    if isinstance(choices := value.get("choices") or value.get("candidates"), list):
        return messages_in(choices[:1], wrappers - 1)
    for key in (*_LISTS, *_SINGLES):
        if found := messages_in(value.get(key), wrappers - 1):
            return [*system_prompt(value), *found]
    if isinstance(value.get("input"), str) and "model" in value:
        return [*system_prompt(value), {"role": "user", "content": value["input"]}]
    return []


def system_prompt(request: dict[str, Any]) -> list[Any]:
    """A request's system prompt as a list of one message; [] for a response, which only echoes it."""
    prompt = (
        request.get("system") or request.get("instructions") or dig(request, "config", "system_instruction")
    )
    is_given = prompt and isinstance(prompt, str | list) and request.get("object") != "response"
    return [{"role": "system", "content": prompt}] if is_given else []
