"""ASGI middleware that answers `POST /retrieve` without WSGI, Django's middleware or ninja.

Agents wait for this one route before every task, and it needs none of those layers. It makes the
same calls as the route in memories.api.retrieval, which still describes it, and a test compares the two.
"""

from io import BytesIO

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse
from pydantic_core import to_json

from memories.api.base import PREFIX, READ
from memories.api.json_parser import JsonParser
from memories.api.problems import problem
from memories.retrieve.stage import retrieve
from memories.schemas.inputs import Query, parse
from reasoningbank.web.messages import App, Message, Receive, Send, read_body, respond
from reasoningbank.web.threads import Threads

PATH = f"{PREFIX}/retrieve"
JSON = "application/json; charset=utf-8"


def with_shortcut(app: App) -> App:
    threads = Threads("retrieve", keep_connections=True)  # a separate pool, so slow writes cannot block it

    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] != PATH or scope["method"] != "POST":
            return await app(scope, receive, send)
        request = ASGIRequest(scope, BytesIO(await read_body(receive)))
        try:
            response = HttpResponse(await threads.run(_answer, request), content_type=JSON)
        except Exception as error:
            response = problem(request, error)
        response["X-Content-Type-Options"] = "nosniff"
        return await respond(send, response)

    return wrapped


def _answer(request: HttpRequest) -> bytes:
    request.get_host()
    actor = READ(request)
    answer = retrieve(actor, parse(Query, JsonParser().parse_body(request)))
    return to_json(answer.show())
