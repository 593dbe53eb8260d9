from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from ninja import Query, Router
from pydantic import BaseModel, Field

from memories.access.naming import names_in
from memories.api.base import ADMINISTER, Items, Paging, Request
from memories.models import ApiKey, Event
from memories.privacy.erasure import Erased, Erasure, erase
from memories.privacy.withdrawal import Withdrawn, withdraw_key
from memories.schemas.fields import Moment, Name
from memories.schemas.outputs import Output

router = Router(tags=["Security"])


class KeyOut(Output):
    id: UUID
    name: str
    role: str
    prefix: str
    state: str = Field(description="`active`, `expired` or `revoked`.")
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class EventOut(Output):
    id: UUID
    created_at: datetime
    action: str
    author: str = Field(description="A person, a key, `command line`, or a stage of the loop.")
    key_id: UUID | None
    target_id: UUID | None
    details: dict[str, Any]
    names: list[str] = Field(description="With `names=true`: of what it is about, also if that was deleted.")


class EventFilter(BaseModel):
    action: Name = ""
    author: Name = ""
    key_id: UUID | None = None
    target_id: UUID | None = None
    since: Moment | None = None
    until: Moment | None = None

    def lookups(self) -> dict[str, Any]:
        names = {"since": "created_at__gte", "until": "created_at__lt"}
        return {names.get(name, name): value for name, value in self if value}


@router.post("/erasures", response=Erased, auth=ADMINISTER)
def erase_subject(request: Request, erasure: Erasure) -> Erased:
    """Delete one customer's data and everything derived from it. This cannot be undone."""
    return erase(request.auth, erasure)


@router.get("/keys", response=Items[KeyOut], auth=ADMINISTER)
def list_keys(request: Request, paging: Query[Paging]) -> dict[str, Any]:
    return paging.each(ApiKey.of(request.auth.bank).order_by("created_at"), KeyOut.of)


@router.post("/keys/{id}/withdraw", response=Withdrawn, auth=ADMINISTER)
def withdraw_writing(request: Request, id: UUID) -> Withdrawn:
    """Revoke a key, delete what it wrote and undo its edits. What is deleted cannot be brought back."""
    return withdraw_key(request.auth, id)


@router.get("/events", response=Items[EventOut], auth=ADMINISTER)
def list_events(
    request: Request, only: Query[EventFilter], paging: Query[Paging], names: bool = False
) -> dict[str, Any]:
    """The audit log, with the latest first."""

    def show(events: QuerySet[Event]) -> Iterator[EventOut]:
        named = names_in(request.auth, events) if names else {}
        return (EventOut.of(event, names=[name.text for name in named.get(event.id, ())]) for event in events)

    return paging.page(
        Event.of(request.auth.bank).filter(**only.lookups()).order_by("-created_at", "id"), show
    )
