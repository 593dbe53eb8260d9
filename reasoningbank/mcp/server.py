"""The MCP server, on the official SDK. No state outlives a request, so any web process can answer a call."""

import json
from importlib.metadata import version
from typing import Any

from django.conf import settings
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from memories.access.actors import Actor
from memories.api.problems import problem
from memories.errors import Invalid, NotFound
from memories.formats.json_limits import is_deeper
from memories.schemas.inputs import parse
from reasoningbank.mcp.tools import INSTRUCTIONS, TOOLS, Answer, Tool
from reasoningbank.web.messages import Message, Receive, Send
from reasoningbank.web.threads import in_thread


def _listed(name: str, tool: Tool) -> types.Tool:
    schema = tool.takes.model_json_schema()
    properties = {
        field: _inlined(schema["properties"][field], schema.get("$defs", {})) | {"description": meaning}
        for field, meaning in tool.fields.items()
    }
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema={"type": "object", "properties": properties, "required": schema.get("required", [])},
        annotations=types.ToolAnnotations(destructive_hint=False, open_world_hint=False),
    )


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """Inline a schema's `$ref`s and drop its unions with null, which several models do not accept."""
    match schema:
        case {"$ref": str(reference)}:
            return _inlined(definitions[reference.rpartition("/")[2]], definitions)
        case {"anyOf": [only, {"type": "null"}]}:
            return _inlined(only, definitions)
        case dict():
            return {key: _inlined(value, definitions) for key, value in schema.items()}
    return schema


LISTED = {name: _listed(name, tool) for name, tool in TOOLS.items()}


async def _list_tools(context: object, paging: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=list(LISTED.values()))


async def _call_tool(
    context: ServerRequestContext[Any], call: types.CallToolRequestParams
) -> types.CallToolResult:
    assert context.request is not None
    scope = context.request.scope
    try:
        answer = await in_thread(_run, scope["actor"], call.name, call.arguments or {})
    except Exception as error:
        detail = json.loads(problem(scope["django_request"], error).content)["detail"]
        return types.CallToolResult(content=[types.TextContent(text=detail)], is_error=True)
    return types.CallToolResult(content=[types.TextContent(text=answer.text)], structured_content=answer.data)


def _run(actor: Actor, name: str, arguments: dict[str, Any]) -> Answer:
    if not (tool := TOOLS.get(name)):
        raise NotFound(f"There is no such tool. The tools are {', '.join(TOOLS)}.")
    actor.require(tool.permission)
    if is_deeper(arguments, settings.MAX_NESTING):
        raise Invalid(f"arguments: They are nested more than {settings.MAX_NESTING} levels deep.")
    return tool.run(actor, parse(tool.takes, arguments))


_server: Server[Any] = Server(
    "reasoningbank",
    title="ReasoningBank",
    version=version("reasoningbank"),
    instructions=INSTRUCTIONS,
    on_list_tools=_list_tools,
    on_call_tool=_call_tool,
)


async def serve(scope: Message, receive: Receive, send: Send) -> None:
    """Answer one authenticated request. A session manager per request avoids ASGI lifespan events."""
    manager = StreamableHTTPSessionManager(
        _server, stateless=True, json_response=True, max_request_body_size=settings.MAX_BODY_BYTES
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)
