"""ASGI middleware that answers `POST /retrieve` without WSGI, Django's middleware or ninja.

Agents wait for this one route before every task, and it needs none of those layers. It makes the
same calls as the route in memories.api.retrieval, which still describes it, and a test compares the two.
"""

from io import BytesIO

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest
from pydantic_core import to_json

from memories.api.base import PREFIX, READ
from memories.api.json_parser import JsonParser
from memories.api.problems import problem
from memories.retrieve.stage import retrieve
from memories.schemas.inputs import Query, parse
from reasoningbank.web.messages import App, Message, Receive, Send, read_body, respond
from reasoningbank.web.threads import Threads

PATH = f"{PREFIX}/retrieve"
NO_SNIFFING = (b"x-content-type-options", b"nosniff")
JSON = (b"content-type", b"application/json; charset=utf-8")


def with_shortcut(app: App) -> App:
    threads = Threads("retrieve", keep_connections=True)  # a separate pool, so slow writes cannot block it

    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] != PATH or scope["method"] != "POST":
            return await app(scope, receive, send)
        request = ASGIRequest(scope, BytesIO(await read_body(receive)))
        try:
            body = await threads.run(_answer, request)
        except Exception as error:
            refusal = problem(request, error)
            refusal["X-Content-Type-Options"] = "nosniff"
            return await respond(send, refusal)
        headers = [JSON, NO_SNIFFING, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    return wrapped


def _answer(request: HttpRequest) -> bytes:
    request.get_host()
    actor = READ(request)
    answer = retrieve(actor, parse(Query, JsonParser().parse_body(request)))
    return to_json(answer.show())
