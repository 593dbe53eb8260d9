"""Reading and writing ASGI messages, for the middleware in front of Django."""

from collections.abc import Awaitable, Callable, MutableMapping
from io import SEEK_END
from typing import IO, Any

from django.http import HttpResponse

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

PIECE_BYTES = 1024 * 1024


def replay(body: IO[bytes], receive: Receive) -> Receive:
    size, more = body.seek(0, SEEK_END), True
    body.seek(0)

    async def replayed() -> Message:
        nonlocal more
        if not more:
            return await receive()
        piece = body.read(PIECE_BYTES)
        more = body.tell() < size
        return {"type": "http.request", "body": piece, "more_body": more}

    return replayed


async def respond(send: Send, response: HttpResponse) -> None:
    response["Content-Length"] = len(response.content)
    headers = [(name.lower().encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})


async def read_body(receive: Receive) -> bytes:
    """Read the whole body. Use it only inside `whole_bodies`, which limits the size."""
    pieces, more = [], True
    while more:
        message = await receive()
        pieces.append(message.get("body", b""))
        more = message.get("more_body", False)
    return b"".join(pieces)
