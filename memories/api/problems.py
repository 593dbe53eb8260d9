"""Turning every failure into JSON with a `code` and a `detail`."""

import errno
import logging
from collections.abc import Callable

import psycopg
from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja.errors import HttpError, ValidationError
from pydantic import BaseModel

from memories.errors import Busy, Invalid, NotFound, Refusal, TooLarge, Unavailable, WrongMethod
from memories.schemas.inputs import explain

log = logging.getLogger(__name__)


class Problem(BaseModel):
    code: str
    detail: str


CRASH = Problem(code="internal", detail="The server failed; see its log.")
READ_ONLY = "The database is read-only, so nothing can be stored."


def json_errors(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware that turns Django's and ninja's own error responses under /api/ into JSON."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        failed = response.status_code >= 400 and request.path.startswith("/api/")
        if not failed or response.get("Content-Type", "").startswith("application/json"):
            return response
        found = _described(response)
        response.content = found.model_dump_json()
        response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
        return response

    return middleware


def _described(response: HttpResponse) -> Problem:
    match response.status_code:
        case 400:
            return Problem(code=Refusal.code, detail="The request is malformed, or its Host is not allowed.")
        case 405:
            return Problem(code=WrongMethod.code, detail=f"This route takes only {response['Allow']}.")
        case 500:
            return CRASH
    return Problem(code=response.reason_phrase.lower().replace(" ", "_"), detail=f"{response.reason_phrase}.")


def problem(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    refusal = _as_refusal(error)
    if not refusal:
        log.error("A request failed.", exc_info=error, extra={"request": request})  # type: ignore[arg-type]
        return JsonResponse(CRASH.model_dump(), status=500)
    body = {"code": refusal.code, "detail": str(refusal)}
    return JsonResponse(body, status=refusal.status, headers=headers_for(refusal))


def headers_for(refusal: Refusal) -> dict[str, str]:
    if refusal.status == 401:
        return {"WWW-Authenticate": "Bearer"}
    return {"Retry-After": str(refusal.retry_after or 5)} if refusal.status in (429, 503) else {}


def _as_refusal(error: object) -> Refusal | None:
    match error:
        case Refusal():
            return error
        case HttpError():
            return _as_refusal(error.__cause__) or Refusal(f"{error}.")
        case ValidationError(errors=[{"loc": ("path", name)}, *_]):
            return NotFound(f"{name}: There is nothing with that id.")
        case ValidationError():
            return Invalid(explain({**found, "loc": _field(found["loc"])} for found in error.errors))
        case RequestDataTooBig():
            return TooLarge(f"The body is larger than the limit of {settings.MAX_BODY_BYTES:,} bytes.")
        case SuspiciousOperation() | MultiPartParserError():
            return Refusal(str(error))
    return outage_behind(error)


def outage_behind(error: object) -> Unavailable | None:
    """The Unavailable to report if a database or disk failure caused this error, else None."""
    match error:
        case psycopg.errors.DiskFull():
            return Unavailable("The database's disk is full, so nothing can be stored.")
        case psycopg.errors.LockNotAvailable():
            return Busy()
        case psycopg.errors.ReadOnlySqlTransaction():
            return Unavailable(READ_ONLY)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return Unavailable("The server's disk is full.")
        case OperationalError() | InterfaceError() | psycopg.OperationalError():
            return outage_behind(error.__context__) or Unavailable(
                "The database is unavailable. Try again shortly."
            )
        case Exception():
            return outage_behind(error.__context__)
    return None


def _field(location: tuple[str | int, ...]) -> tuple[str | int, ...]:
    """Strip what ninja puts before a field's path, such as `body` and the argument's name."""
    return location[2:] if location[0] == "body" else location[-1:]
