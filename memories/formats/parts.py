"""The parts of a message that are steps of their own, in each dialect. Any other part is text."""

from collections.abc import Callable, Iterator

from memories.formats.content import content_text, said, thought
from memories.formats.lenient_json import dig, text_at
from memories.formats.openai_chat import read_call
from memories.formats.results import read_result
from memories.formats.strict_json import (
    Object,
    as_object,
    flag,
    identifier,
    kind_of,
    read_arguments,
    required_string,
    string,
)
from memories.transcript import Step, ToolCall

PartReader = Callable[[Object, str], Iterator[Step]]

_GEMINI_CALLS = ("functionCall", "function_call")
_GEMINI_RESULTS = ("functionResponse", "function_response")
_NOT_OUTPUT = {"type", "id", "name", "tool_use_id", "toolUseID", "is_error", "cache_control"}
_DENIED = "The user denied this call."


def reader_of(part: Object) -> PartReader | None:
    kind = kind_of(part)
    if text_at(part, "part_kind") not in ("", "text"):
        return _pydantic_ai
    # The suffixes cover tools that the provider runs: `server_tool_use`, `web_search_tool_result`.
    if kind.endswith(("tool_use", "tool_result", "thinking")):
        return _anthropic
    if kind.endswith("tool_call_response") or (kind.endswith("tool_call") and "name" in part):
        return _opentelemetry
    if kind.startswith("tool-") or kind in ("dynamic-tool", "reasoning", "step-start"):
        return _vercel
    if not kind and any(map(part.get, ("toolUse", "toolResult", "reasoningContent", "cachePoint"))):
        return _bedrock
    if not kind and any(map(part.get, (*_GEMINI_CALLS, *_GEMINI_RESULTS, "thought"))):
        return _gemini
    return None


def _anthropic(block: Object, where: str) -> Iterator[Step]:
    kind = kind_of(block)
    if kind.endswith("tool_use"):
        yield read_call(block, where, identifier(block, "id", where))
    elif kind.endswith("tool_result"):
        call_id = identifier(block, "tool_use_id", where) or identifier(block, "toolUseID", where)
        # Agents that imitate the format keep the output under a name of their own.
        rest = [value for key, value in block.items() if key not in _NOT_OUTPUT]
        output = block.get("content", rest[0] if len(rest) == 1 else rest or None)
        yield read_result(call_id, output, f"{where}.content", is_error=flag(block, "is_error", where))
    else:
        yield from thought(content_text(block.get("thinking"), f"{where}.thinking"))


def _opentelemetry(part: Object, where: str) -> Iterator[Step]:
    call_id = identifier(part, "id", where)
    if kind_of(part).endswith("tool_call"):
        yield read_call(part, where, call_id)
    else:
        yield read_result(call_id, part.get("response", part.get("result")), where)


def _vercel(part: Object, where: str) -> Iterator[Step]:
    """Model messages have a part for the call and one for its result. UI messages have one for both."""
    kind = kind_of(part)
    if kind == "reasoning":
        yield from thought(next((text_at(part, key) for key in ("text", kind, "content") if key in part), ""))
    if kind in ("reasoning", "step-start") or kind.startswith("tool-approval-"):
        return
    if "toolInvocation" in part:
        part = as_object(part["toolInvocation"], where := f"{where}.toolInvocation")
    call_id, state = identifier(part, "toolCallId", where), string(part, "state", where)
    if state or kind not in ("tool-result", "tool-error"):
        named_by_kind = state and kind not in ("dynamic-tool", "tool-invocation")
        name = kind.removeprefix("tool-") if named_by_kind else required_string(part, "toolName", where)
        given = next((part[key] for key in ("input", "args", "rawInput") if key in part), None)
        yield ToolCall(id=call_id, name=name, arguments=read_arguments(given, f"{where}.input"))
    if state == "output-denied" or dig(part, "output", "type") == "execution-denied":
        yield read_result(call_id, _DENIED, where)
    elif key := next((key for key in ("errorText", "error", "output", "result") if key in part), None):
        is_error = key.startswith("error") or flag(part, "isError", where)
        yield read_result(call_id, part[key], f"{where}.{key}", is_error=is_error)


def _bedrock(block: Object, where: str) -> Iterator[Step]:
    if call := block.get("toolUse"):
        yield read_call(call, f"{where}.toolUse", text_at(call, "toolUseId"))
    elif block.get("toolResult"):
        result = as_object(block["toolResult"], where := f"{where}.toolResult")
        output = content_text(result.get("content"), f"{where}.content")
        is_error = result.get("status") == "error" or None
        yield read_result(text_at(result, "toolUseId"), output, where, is_error=is_error)
    else:
        yield from thought(text_at(block, "reasoningContent", "reasoningText", "text"))


def _gemini(part: Object, where: str) -> Iterator[Step]:
    if key := next(filter(part.get, _GEMINI_CALLS), None):
        yield read_call(part[key], f"{where}.{key}", text_at(part[key], "id"))
    elif key := next(filter(part.get, _GEMINI_RESULTS), None):
        output, is_error = as_object(part[key], f"{where}.{key}").get("response"), None
        if isinstance(output, dict) and len(output) == 1 and output.keys() <= {"output", "result", "error"}:
            [(name, output)] = output.items()
            is_error = bool(name == "error" and output) or None
        yield read_result(text_at(part[key], "id"), output, f"{where}.{key}", is_error=is_error)
    else:
        yield from thought(string(part, "text", where))


def _pydantic_ai(part: Object, where: str) -> Iterator[Step]:
    kind, content = part["part_kind"], part.get("content")
    call_id = identifier(part, "tool_call_id", where)
    if str(kind).endswith("tool-call"):
        arguments = read_arguments(part.get("args"), f"{where}.args")
        yield ToolCall(id=call_id, name=required_string(part, "tool_name", where), arguments=arguments)
    elif part.get("outcome") == "denied":
        yield read_result(call_id, _DENIED, where)
    elif part.get("tool_name"):
        is_error = kind == "retry-prompt" or part.get("outcome") in ("failed", "retried") or None
        yield read_result(call_id, _complaints(content) if is_error else content, where, is_error=is_error)
    elif kind == "thinking":
        yield from thought(content_text(content, f"{where}.content"))
    else:
        text = content_text(part if content is None else _complaints(content), f"{where}.content")
        yield from said("user" if kind == "user-prompt" else "system", text)


def _complaints(content: object) -> object:
    """Pydantic's list of faults in a call's arguments, as a sentence. Anything else is left as it is."""
    if not (content and isinstance(content, list) and all(dig(fault, "msg") for fault in content)):
        return content
    return "; ".join(f"{_path(fault.get('loc'))}: {fault['msg']}" for fault in content)


def _path(keys: object) -> str:
    return ".".join(map(str, keys)) if isinstance(keys, list) else "arguments"
