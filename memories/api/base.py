"""What routes share: authentication, paging and `?wait=`."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Generic, TypeVar

from django.conf import settings
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Query
from ninja.security import HttpBearer
from pydantic import BaseModel, Field

from memories.access import rate_limit
from memories.access.actors import Actor, Permission
from memories.access.keys import authenticate
from memories.schemas.outputs import Output

PREFIX = "/api/v1"
# The ASGI scope key that marks the server's own status polls for `?wait=`. They skip the rate limit.
POLLING = "reasoningbank.polling"

T = TypeVar("T")
M = TypeVar("M", bound=Model)


class Request(HttpRequest):
    auth: Actor


class BearerKey(HttpBearer):
    """Checks the API key, its rate limit and its permission before the body is parsed."""

    def __init__(self, permission: Permission, *, while_restoring: bool = False) -> None:
        super().__init__()
        self.permission, self.while_restoring = permission, while_restoring

    def __call__(self, request: HttpRequest) -> Actor:
        return self.authenticate(request, request.META.get("HTTP_AUTHORIZATION", ""))

    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        actor = authenticate(token)
        if actor.key and POLLING not in request.META.get("asgi.scope", ()):
            rate_limit.limiter.admit(actor.key.id, limit=settings.RATE_LIMIT)
        actor.require(self.permission)
        if not self.while_restoring:
            actor.bank.require_whole()
        return actor


READ = BearerKey(Permission.READ)
REPORT = BearerKey(Permission.REPORT)
CURATE = BearerKey(Permission.CURATE)
ADMINISTER = BearerKey(Permission.ADMINISTER)


class Items(Output, Generic[T]):
    items: list[T]
    count: int


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=2**31)

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)

    def page(self, rows: QuerySet[M], show: Callable[[QuerySet[M]], Iterable[Any]]) -> dict[str, Any]:
        return {"items": list(show(rows[self.rows])), "count": rows.count()}

    def each(self, rows: QuerySet[M], show: Callable[[M], Any]) -> dict[str, Any]:
        return self.page(rows, lambda page: map(show, page))


Wait = Annotated[float, Query(ge=0, le=60, description="Seconds to wait for the work to be done.")]


def watchable(response: HttpResponse, path: str) -> None:
    """Set the job's status URL, which `reasoningbank.web.waiting` polls for `?wait=`."""
    response["Content-Location"] = PREFIX + path
