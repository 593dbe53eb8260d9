"""A tool's result, out of the envelope that a protocol or a framework put it in."""

import ast
import re
from contextlib import suppress

from memories.formats.content import result_text
from memories.formats.lenient_json import decoded
from memories.formats.strict_json import Object, kind_of
from memories.transcript import ToolResult

_MCP_KEYS = {"content", "isError", "is_error", "structuredContent", "structured_content", "meta", "_meta"}
_VERCEL_KINDS = {"text", "json", "content", "error-text", "error-json"}
_PYTHON_STRING = r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# What `str()` makes of the MCP SDK's CallToolResult, and of LangChain's ToolMessage.
_PRINTED_MCP = re.compile(r"(?:CallToolResult\()?_?meta=.{0,200}?content=\[", re.DOTALL)
_PRINTED_FLAG = re.compile(r"\bis_?[Ee]rror=(True|False)(?:,? \w+=\S{1,40})?\)?\Z")
_PRINTED_PART = re.compile(rf"TextContent\(type='text', text={_PYTHON_STRING}|(Image|Audio)Content\(")
_PRINTED_MESSAGE = re.compile(rf"content={_PYTHON_STRING} (?:\w+=\S+ )*tool_call_id=\S+( status='error')?\Z")
_MOST_ENVELOPES = 3


def read_result(call_id: str, output: object, where: str, *, is_error: bool | None = None) -> ToolResult:
    """`is_error` is the flag that came beside `output`. A failure counts wherever it is flagged."""
    for _ in range(_MOST_ENVELOPES):
        if not (opened := _opened(output)):
            break
        output, inner = opened
        is_error = inner if is_error is None else is_error or bool(inner)
    return ToolResult(call_id=call_id, text=result_text(output, where), is_error=is_error)


def _opened(output: object) -> tuple[object, bool | None] | None:
    """What an envelope holds, with its error flag. None if `output` is no envelope."""
    if isinstance(output, str):
        if '"content\\"' not in output and '"content"' not in output and '"value"' not in output:
            return _printed(output)
        output = decoded(output)
    if not isinstance(output, dict):
        return None
    if kind_of(output) in _VERCEL_KINDS and output.keys() - {"providerOptions"} == {"type", "value"}:
        return output["value"], kind_of(output).startswith("error") or None
    return _mcp(output) or _tool_message(output)


def _mcp(fields: Object) -> tuple[object, bool | None] | None:
    content = fields.get("content")
    is_parts = isinstance(content, list) and all(isinstance(part, dict) and kind_of(part) for part in content)
    if not (is_parts and fields.keys() <= _MCP_KEYS):
        return None
    flag = fields.get("isError", fields.get("is_error"))
    structured = fields.get("structuredContent") or fields.get("structured_content")
    return content or structured, flag if isinstance(flag, bool) else None


def _tool_message(fields: Object) -> tuple[object, bool | None] | None:
    """LangChain's, as tracers store it: plain, wrapped or serialized, perhaps under `output`."""
    outer = fields["output"] if isinstance(fields.get("output"), dict) else fields
    for message in (outer, outer.get("data"), outer.get("kwargs")):
        if isinstance(message, dict) and {"content", "tool_call_id"} <= message.keys():
            return message["content"], message.get("status") == "error" or None
    return None


def _printed(text: str) -> tuple[str, bool | None] | None:
    with suppress(ValueError, SyntaxError):
        if message := _PRINTED_MESSAGE.match(text):
            return ast.literal_eval(message[1]), bool(message[2]) or None
        if _PRINTED_MCP.match(text) and (flag := _PRINTED_FLAG.search(text[-80:])):
            found = _PRINTED_PART.findall(text)
            parts = [ast.literal_eval(words) if words else f"[{medium.lower()}]" for words, medium in found]
            return ("\n".join(parts), flag[1] == "True") if parts else None
    return None
