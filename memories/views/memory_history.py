"""A memory's history, with what each entry changed, and going back to an earlier wording."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from pydantic import BaseModel, Field

from memories.access.actors import Actor, Permission
from memories.errors import Conflict
from memories.lessons.editing import revert_memory
from memories.models import WORDING, Memory, Revision
from memories.schemas.inputs import parse
from memories.views.base import POSTING, page
from memories.views.forms import MemoryForm
from memories.views.listing import paginate

WRITTEN = ("created", "edited", "reworded")


class Reversion(BaseModel):
    revision: int = Field(ge=1, lt=2**31)


class Difference(NamedTuple):
    label: str
    before: str
    after: str


class Entry(NamedTuple):
    revision: Revision
    changed: list[Difference]
    reverting: list[Difference]
    """What going back to it would change."""


@page()
def history(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = Memory.everything_in(actor.bank).find(memory_id)
    shown = paginate(request, memory.history.order_by("-created_at"))
    rows = entries(memory, slice(max(0, shown.start_index() - 1), shown.end_index()))
    return TemplateResponse(
        request, "memories/whole_history.html", {"memory": memory, "page": shown, "history": rows}
    )


@page(Permission.CURATE, POSTING)
def revert(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    revision = parse(Reversion, request.POST.dict()).revision
    present = Memory.of(actor.bank).find(memory_id).revision
    if request.POST.get("seen_revision") not in (None, str(present)):
        raise Conflict(f"This memory was edited after you opened it, and is now at revision {present}.")
    revert_memory(actor, memory_id, revision)
    messages.success(request, f"The wording of revision {revision} is back.")
    return redirect("memory", memory_id)


def entries(memory: Memory, wanted: slice) -> Sequence[Entry]:
    """A stretch of the history, latest first."""
    rows = list(memory.history.order_by("-created_at")[wanted.start : wanted.stop + 1])
    return [
        Entry(
            row, differences(earlier or row, row), differences(memory, row) if row.action in WRITTEN else []
        )
        for row, earlier in zip_longest(rows, rows[1:])
    ][: wanted.stop - wanted.start]


def differences(before: Memory | Revision, after: Memory | Revision) -> list[Difference]:
    fields = MemoryForm()
    return [
        Difference(
            str(fields[name].label), *(fields[name].field.prepare_value(value) for value in (old, new))
        )
        for name in WORDING
        if (old := getattr(before, name)) != (new := getattr(after, name))
    ]
