"""Health checks. They answer without a key, and say nothing about any bank."""

from django.db import DatabaseError, InterfaceError, connection, transaction
from django.http import HttpRequest, JsonResponse

from memories.api.problems import READ_ONLY, outage_behind
from memories.embedding import spaces
from memories.errors import Unavailable
from memories.models import Bank
from reasoningbank.web.messages import App, Message, Receive, Send, respond

# A megabyte of rows does not fit this `work_mem`, so Postgres writes them to a temporary file. That finds a
# full disk on any server, and leaves nothing behind. A small INSERT would still fit in an existing page.
LITTLE_MEMORY = "SET LOCAL work_mem = '64kB'"
SPILL = """
    SELECT current_setting('transaction_read_only')::boolean, count(*)
    FROM unnest(array_fill(repeat('x', 4096), ARRAY[256]))
"""


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def with_liveness(app: App) -> App:
    """Answer /healthz on the event loop, so that it does not wait for a thread."""

    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if (scope.get("method"), scope.get("path")) == ("GET", "/healthz"):
            return await respond(send, alive(HttpRequest()))
        return await app(scope, receive, send)

    return wrapped


def ready(request: HttpRequest) -> JsonResponse:
    """Answer 200 if this process can store and retrieve, else 503. Neither task needs Redis."""
    try:
        Bank.objects.exists()
        _check_writable()
        spaces.warm()
    except (DatabaseError, InterfaceError) as error:
        return _not_ready(str(outage_behind(error) or "The database is unavailable."))
    except Unavailable as outage:
        return _not_ready(str(outage))
    return JsonResponse({"status": "ok"})


def _check_writable() -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(LITTLE_MEMORY)
        cursor.execute(SPILL)
        [(read_only, _)] = cursor.fetchall()
    if read_only:
        raise Unavailable(READ_ONLY)


def _not_ready(detail: str) -> JsonResponse:
    return JsonResponse({"status": "unavailable", "code": "unavailable", "detail": detail}, status=503)
