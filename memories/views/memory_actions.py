from collections.abc import Callable
from typing import Literal
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from pydantic import BaseModel

from memories.access.actors import Actor, Permission
from memories.db.locks import writing
from memories.errors import Conflict, Refusal
from memories.lessons.editing import edit_memory
from memories.lessons.status import approve_memory, restore_memory, retire_memory
from memories.models import Memory
from memories.rules.text import ROW_ID
from memories.schemas.fields import Note
from memories.schemas.inputs import MemoryEdit, parse
from memories.templatetags.ui import counted
from memories.views.base import POSTING, page

ACTIONS: dict[str, tuple[str, Callable[[Actor, str, str], Memory]]] = {
    "retire": ("Retired", retire_memory),
    "restore": ("Restored", lambda actor, pk, _: restore_memory(actor, pk)),
    "approve": ("Approved", lambda actor, pk, _: approve_memory(actor, pk)),
    "pin": ("Pinned", lambda actor, pk, _: edit_memory(actor, pk, MemoryEdit(pinned=True))),
    "unpin": ("Unpinned", lambda actor, pk, _: edit_memory(actor, pk, MemoryEdit(pinned=False))),
}

LEADS_TO = {"retire": Memory.Status.RETIRED, "restore": Memory.Status.ACTIVE, "approve": Memory.Status.ACTIVE}


class Action(BaseModel):
    action: Literal["retire", "restore", "approve", "pin", "unpin"]
    reason: Note = ""

    @property
    def done(self) -> str:
        return ACTIONS[self.action][0]

    def apply(self, actor: Actor, memory_id: str, seen: str | None) -> Memory:
        """Apply the action. Except for pin and unpin, the memory must match `seen` ("status revision")."""
        carry_out = ACTIONS[self.action][1]
        if seen is None or self.action not in LEADS_TO:
            return carry_out(actor, memory_id, self.reason)
        with writing(actor.bank):
            self._require_unchanged(Memory.everything_in(actor.bank).find(memory_id), seen)
            return carry_out(actor, memory_id, self.reason)

    def _require_unchanged(self, memory: Memory, seen: str) -> None:
        status, _, revision = seen.partition(" ")
        if revision != str(memory.revision):
            raise Conflict(f"“{memory.title}” was edited after you opened the page.")
        if memory.status not in (status, LEADS_TO[self.action]):
            raise Conflict(f"“{memory.title}” became {memory.status} after you opened the page.")


@page(Permission.CURATE, POSTING)
def act(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    action = parse(Action, request.POST.dict())
    action.apply(actor, str(memory_id), request.POST.get(f"seen.{memory_id}"))
    messages.success(request, f"{action.done} this memory.")
    return redirect("memory", memory_id)


@page(Permission.CURATE, POSTING)
def act_on_many(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Apply an action to the selected memories. Any for which it was refused stay selected."""
    action, selected = parse(Action, request.POST.dict()), request.POST.getlist("selected")
    refused = {}
    for memory_id in selected:
        try:
            action.apply(actor, memory_id, request.POST.get(f"seen.{memory_id}"))
        except Refusal as refusal:
            refused[memory_id] = str(refusal)
    if not selected:
        messages.info(request, "Select some memories first.")
    if done := len(selected) - len(refused):
        messages.success(request, f"{action.done} {counted(done, 'memory,memories')}.")
    if refused:
        causes = " ".join(list(dict.fromkeys(refused.values()))[:3])
        messages.warning(
            request, f"Could not {action.action} {counted(len(refused), 'memory,memories')}. {causes}"
        )
    query = request.GET.copy()
    query.setlist("selected", [memory_id for memory_id in refused if ROW_ID.fullmatch(memory_id)])
    return redirect(f"{reverse('memories')}?{query.urlencode()}")
