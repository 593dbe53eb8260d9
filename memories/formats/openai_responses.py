"""OpenAI Responses items, also as `@openai/agents` spells them. Those of type `message` are chat messages."""

from collections.abc import Iterator

from memories.formats.content import content_text, thought
from memories.formats.openai_chat import read_call
from memories.formats.results import read_result
from memories.formats.strict_json import Object, flag, identifier, kind_of, read_arguments
from memories.transcript import Step, ToolCall, ToolResult

_NAMED_CALLS = {"function_call", "custom_tool_call", "mcp_call", "hosted_tool_call"}
_BOOKKEEPING = {
    "compaction",
    "item_reference",
    "mcp_approval_request",
    "mcp_approval_response",
    "mcp_list_tools",
}
_OUTPUT_KEYS = ("output", "outputs", "results", "tools")
_NOT_ARGUMENTS = {"type", "id", "call_id", "callId", "providerData", "status", "result", *_OUTPUT_KEYS}


def matches(item: Object) -> bool:
    kind = kind_of(item)
    return kind == "reasoning" or kind in _BOOKKEEPING or kind.endswith(("_call", "_output", "_call_result"))


def read(item: Object, where: str) -> Iterator[Step]:
    kind = kind_of(item)
    call_id = next(filter(None, (identifier(item, key, where) for key in ("call_id", "callId", "id"))), "")
    if kind == "reasoning":
        key = "content" if item.get("content") else "summary"
        yield from thought(content_text(item.get(key), f"{where}.{key}"))
    elif kind.endswith(("_output", "_result")):
        yield _output(item, where, call_id) or ToolResult(call_id=call_id, text="")
    elif kind.endswith("_call"):
        yield read_call(item, where, call_id) if kind in _NAMED_CALLS else _built_in(item, where, call_id)
        yield from _inline_result(item, where, call_id)


def _built_in(item: Object, where: str, call_id: str) -> ToolCall:
    """A call to a provider's built-in tool, named by the item's type: `web_search_call` is `web_search`."""
    rest = {key: value for key, value in item.items() if key not in _NOT_ARGUMENTS}
    arguments = read_arguments(item.get("action") or item.get("arguments") or rest, where)
    return ToolCall(id=call_id, name=kind_of(item).removesuffix("_call"), arguments=arguments)


def _inline_result(item: Object, where: str, call_id: str) -> Iterator[ToolResult]:
    """Yield the result of a tool that the provider ran, which is stored on the call's own item."""
    if item.get("error"):
        yield read_result(call_id, item["error"], f"{where}.error", is_error=True)
    elif result := _output(item, where, call_id):
        yield result


def _output(item: Object, where: str, call_id: str) -> ToolResult | None:
    key = next((key for key in _OUTPUT_KEYS if item.get(key) is not None), None)
    is_error = flag(item, "is_error", where)
    return read_result(call_id, item[key], f"{where}.{key}", is_error=is_error) if key else None
