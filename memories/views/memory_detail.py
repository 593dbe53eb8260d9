from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from memories.access.actors import Actor, Permission
from memories.lessons.adding import add_memories
from memories.lessons.contradictions import disputes
from memories.lessons.editing import edit_memory
from memories.models import WORDING, Link, Memory
from memories.outcomes.pools import with_survivors
from memories.retrieve.examples import entry_of
from memories.rules.prompt import render_entry, render_prompt, render_rule
from memories.schemas.inputs import MemoryEdit, NewMemory, parse
from memories.views.base import POSTING, READING, page
from memories.views.evidence import count_source_runs, source_runs
from memories.views.forms import EditForm, MemoryForm, posted, showing_refusals
from memories.views.memory_history import differences, entries
from memories.views.retrievals import receipts_showing

SOURCES_SHOWN, ROWS_SHOWN = 3, 10
REDACTED = "[REDACTED"
SEEN_FROM_TARGET = {
    "entails": "Follows from",
    "refines": "Refined by",
    "contradicts": "Contradicts",
    "derived_from": "Basis of",
    "uses": "Used by",
    "applies": "Applied by",
}


@page()
def memory_detail(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory = Memory.everything_in(actor.bank).select_related("merged_into").find(memory_id)
    dispute = next(iter(disputes(actor.bank, [memory.id])), None)
    sources, history = source_runs(memory), entries(memory, slice(0, ROWS_SHOWN + 1))
    context = {
        "memory": memory,
        "dispute": dispute,
        "served": render_prompt([_as_served(memory, disputed=bool(dispute))]),
        "sources": sources[:SOURCES_SHOWN],
        "source_runs": count_source_runs(memory),
        "receipts": receipts_showing(actor.bank, memory.id)[:ROWS_SHOWN],
        "related": _related(memory),
        "history": history[:ROWS_SHOWN],
        "has_more_history": len(history) > ROWS_SHOWN,
        "served_instead": memory.merged_into_id and _served_instead(memory),
    }
    return TemplateResponse(request, "memories/detail.html", context)


@page(Permission.CURATE, READING + POSTING)
def write(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = MemoryForm(posted(request))
    if form.is_valid():
        with showing_refusals(form):
            [(memory, created)] = add_memories(actor, [parse(NewMemory, form.cleaned_data)])
            messages.success(request, "The memory is saved." if created else "This memory says that already.")
            _tell_of_redaction(request, form, memory)
            return redirect("memory", memory.id)
    return _form_page(request, form, back=reverse("memories"))


@page(Permission.CURATE, READING + POSTING)
def edit(request: HttpRequest, actor: Actor, memory_id: UUID) -> HttpResponse:
    memory, theirs = Memory.of(actor.bank).find(memory_id), []
    form = EditForm(
        posted(request), initial={name: getattr(memory, name) for name in (*WORDING, "always", "revision")}
    )
    from_review = request.GET.get("next", "").partition("?")[0] == reverse("review")
    back = request.GET["next"] if from_review else reverse("memory", args=[memory.id])
    if form.is_valid() and (seen := form.cleaned_data["revision"]) != memory.revision:
        theirs = differences(memory.history.filter(revision=seen).first() or memory, memory)
        editor = memory.history.filter(revision=memory.revision).earliest("created_at").author
        form.data = {**request.POST.dict(), "revision": memory.revision}
        form.add_error(
            None, f"{editor} changed this memory while you were editing. Save again to replace that."
        )
    elif form.is_valid():
        with showing_refusals(form):
            saved = edit_memory(actor, memory.id, parse(MemoryEdit, form.cleaned_data))
            messages.success(request, "The memory is saved.")
            _tell_of_redaction(request, form, saved)
            return redirect(back)
    return _form_page(request, form, back=back, memory=memory, theirs=theirs)


def _tell_of_redaction(request: HttpRequest, form: Form, saved: Memory) -> None:
    changed = [
        str(form[name].label).lower()
        for name in WORDING
        if str(getattr(saved, name)).count(REDACTED) > str(form.cleaned_data[name]).count(REDACTED)
    ]
    if changed:
        messages.warning(request, f"A secret or personal data was redacted in: {', '.join(changed)}.")


def _served_instead(memory: Memory) -> Memory | None:
    survivors = Memory.objects.filter(id__in=with_survivors([memory.id]), status=Memory.Status.ACTIVE)
    return survivors.first()


def _as_served(memory: Memory, *, disputed: bool) -> str:
    if memory.is_example:
        return entry_of(memory)
    return render_rule(memory) if memory.always else render_entry(memory, disputed=disputed)


def _form_page(request: HttpRequest, form: Form, **more: object) -> TemplateResponse:
    status = 422 if form.errors else 200
    return TemplateResponse(request, "memories/form.html", {"form": form, **more}, status=status)


def _related(memory: Memory) -> list[tuple[str, Memory]]:
    links = Link.objects.filter(Q(source=memory) | Q(target=memory)).select_related("source", "target")
    linked = [
        (link.get_kind_display().capitalize(), link.target)
        if link.source_id == memory.id
        else (SEEN_FROM_TARGET[link.kind], link.source)
        for link in links.order_by("-confidence")[:ROWS_SHOWN]
    ]
    return [*(("Merged into this", other) for other in memory.duplicates.all()[:ROWS_SHOWN]), *linked]
