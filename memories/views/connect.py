"""The Connect page: an API key, a code snippet, and the agent's first run and lesson."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache
from pydantic import BaseModel

from memories.access.actors import Actor, Permission
from memories.access.keys import create_key
from memories.models import ApiKey, Memory, Trajectory
from memories.views.base import POSTING, READING, page
from memories.views.listing import read_query


class Watched(BaseModel):
    key: UUID | None = None


@never_cache
@page(methods=READING + POSTING)
def connect(request: HttpRequest, actor: Actor) -> HttpResponse:
    key_id, token = read_query(request, Watched).key, None
    if request.method == "POST":
        actor.require(Permission.ADMINISTER)
        key, token = create_key(actor, role=ApiKey.Role.AGENT, name="from Connect")
        key_id = key.id
    return TemplateResponse(request, "connect/page.html", {"token": token, **_arrival(actor, key_id)})


@page()
def status(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The status fragment that the Connect page polls. A full reload would lose the key, shown only once."""
    return render(request, "connect/status.html", _arrival(actor, read_query(request, Watched).key))


def _arrival(actor: Actor, key_id: UUID | None) -> dict[str, Any]:
    """The latest run and lesson of the key, or of any agent. An import connects nothing."""
    sent = {"key": key_id} if key_id else {"key__isnull": False}
    run = Trajectory.of(actor.bank).filter(**sent, bulk=False).order_by("-started_at").first()
    lessons = Memory.of(actor.bank).order_by("-created_at")
    taught = lessons.filter(sources__trajectory=run).first() if run else None
    added = lessons.filter(key=key_id).first() if key_id and not taught else None
    return {"key_id": key_id, "run": run, "lesson": taught or added}
