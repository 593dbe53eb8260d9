"""ASGI middleware that takes /mcp away from Django, and makes the checks that Django would have made."""

from functools import cache
from io import BytesIO
from urllib.parse import urlsplit

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest

from memories.access.actors import Actor
from memories.api.base import READ
from memories.api.json_parser import decode_within_limits
from memories.api.problems import problem
from memories.errors import Forbidden
from reasoningbank.web.messages import App, Message, Receive, Send, read_body, replay, respond
from reasoningbank.web.shares import with_shares
from reasoningbank.web.threads import in_thread

PATHS = ("/mcp", "/mcp/")


def with_mcp(app: App) -> App:
    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] not in PATHS:
            return await app(scope, receive, send)
        request = ASGIRequest(scope, BytesIO())
        try:
            actor = await in_thread(_admit, request)
            body = await read_body(receive)
            await in_thread(decode_within_limits, body)
            serve = await in_thread(_load)
        except Exception as error:
            return await respond(send, problem(request, error))
        receive = replay(BytesIO(body), receive)
        return await serve({**scope, "actor": actor, "django_request": request}, receive, send)

    return wrapped


def _admit(request: HttpRequest) -> Actor:
    host, origin = request.get_host(), request.headers.get("Origin")
    actor = READ(request)
    if origin and origin != settings.PUBLIC_URL and urlsplit(origin).netloc.lower() != host.lower():
        raise Forbidden("Origin: Pages of other sites may not call MCP.")
    return actor


@cache
def _load() -> App:
    """Import the MCP server on first use, since its SDK is slow to import."""
    from reasoningbank.mcp.server import serve

    return with_shares(serve, threads=settings.SIDE_THREADS)
