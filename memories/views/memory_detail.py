from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from pydantic import BaseModel, Field

from memories.access.actors import Actor, Permission
from memories.errors import Conflict
from memories.lessons.adding import add_memories
from memories.lessons.editing import edit_memory, revert_memory
from memories.models import WORDING, Contradiction, Link, Memory
from memories.retrieve.examples import entry_of
from memories.rules.prompt import render_entry, render_prompt, render_rule
from memories.schemas.inputs import MemoryEdit, NewMemory, parse
from memories.views.base import POSTING, READING, page
from memories.views.evidence import count_source_runs, source_runs
from memories.views.forms import EditForm, MemoryForm, posted, showing_refusals
from memories.views.retrievals import receipts_showing

SOURCES_SHOWN, ROWS_SHOWN, HISTORY_SHOWN = 3, 10, 50
SEEN_FROM_TARGET = {
    "entails": "Follows from",
    "refines": "Refined by",
    "contradicts": "Contradicts",
    "derived_from": "Basis of",
    "uses": "Used by",
    "applies": "Applied by",
}


class Reversion(BaseModel):
    revision: int = Field(ge=1, lt=2**31)


@page()
def memory_detail(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = Memory.everything_in(actor.bank).select_related("merged_into").find(memory_id)
    dispute = Contradiction.awaiting(actor.bank).filter(Q(a=memory) | Q(b=memory)).first()
    sources = source_runs(memory)
    context = {
        "memory": memory,
        "dispute": dispute,
        "served": render_prompt([_as_served(memory, disputed=bool(dispute))]),
        "sources": sources[:SOURCES_SHOWN],
        "source_runs": count_source_runs(memory),
        "receipts": receipts_showing(actor.bank, memory.id)[:ROWS_SHOWN],
        "related": _related(memory),
        "history": memory.history.order_by("-created_at")[:HISTORY_SHOWN],
    }
    return TemplateResponse(request, "memories/detail.html", context)


@page(Permission.CURATE, READING + POSTING)
def write(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = MemoryForm(posted(request))
    if form.is_valid():
        with showing_refusals(form):
            [(memory, created)] = add_memories(actor, [parse(NewMemory, form.cleaned_data)])
            messages.success(request, "The memory is saved." if created else "This memory says that already.")
            return redirect("memory", memory.id)
    return _form_page(request, form, None)


@page(Permission.CURATE, READING + POSTING)
def edit(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = Memory.of(actor.bank).find(memory_id)
    form = EditForm(
        posted(request), initial={name: getattr(memory, name) for name in (*WORDING, "always", "revision")}
    )
    if form.is_valid() and form.cleaned_data["revision"] != memory.revision:
        form.data = {**request.POST.dict(), "revision": memory.revision}
        form.add_error(
            None, "Someone changed this memory while you were editing. Save again to replace that."
        )
    elif form.is_valid():
        with showing_refusals(form):
            edit_memory(actor, memory.id, parse(MemoryEdit, form.cleaned_data))
            messages.success(request, "The memory is saved.")
            return redirect("memory", memory.id)
    return _form_page(request, form, memory)


@page(Permission.CURATE, POSTING)
def revert(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    revision = parse(Reversion, request.POST.dict()).revision
    present = Memory.of(actor.bank).find(memory_id).revision
    if request.POST.get("seen_revision") not in (None, str(present)):
        raise Conflict(f"This memory was edited after you opened it, and is now at revision {present}.")
    revert_memory(actor, memory_id, revision)
    messages.success(request, f"The wording of revision {revision} is back.")
    return redirect("memory", memory_id)


def _as_served(memory: Memory, *, disputed: bool) -> str:
    if memory.is_example:
        return entry_of(memory)
    return render_rule(memory) if memory.always else render_entry(memory, disputed=disputed)


def _form_page(request: HttpRequest, form: Form, memory: Memory | None) -> TemplateResponse:
    status = 422 if form.errors else 200
    return TemplateResponse(request, "memories/form.html", {"form": form, "memory": memory}, status=status)


def _related(memory: Memory) -> list[tuple[str, Memory]]:
    links = Link.objects.filter(Q(source=memory) | Q(target=memory)).select_related("source", "target")
    linked = [
        (link.get_kind_display().capitalize(), link.target)
        if link.source_id == memory.id
        else (SEEN_FROM_TARGET[link.kind], link.source)
        for link in links.order_by("-confidence")[:ROWS_SHOWN]
    ]
    return [*(("Merged into this", other) for other in memory.duplicates.all()[:ROWS_SHOWN]), *linked]
