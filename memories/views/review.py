"""The review queue, one item a screen. The query string holds the position and the last decision."""

from typing import Any, Literal
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.response import TemplateResponse
from pydantic import BaseModel

from memories.access.actors import Actor, Permission
from memories.errors import Conflict, Invalid
from memories.lessons.contradictions import disputes
from memories.lessons.digests import pair_digest
from memories.models import Contradiction, Memory
from memories.review import pair_decisions
from memories.review.memory_decisions import decide_memory, undo_memory
from memories.review.queue import Item, Queue
from memories.rules.confidence import trust
from memories.rules.domains import family
from memories.schemas.fields import Domain
from memories.schemas.inputs import Ruling, parse
from memories.templatetags.ui import link
from memories.views.base import POSTING, page
from memories.views.decisions import announcement, version_of
from memories.views.evidence import source_runs
from memories.views.forms import KeepBothForm, MergeForm, showing_refusals
from memories.views.listing import read_query

FORMS: dict[str, type[forms.Form]] = {"keep_both": KeepBothForm, "merge": MergeForm}
SOURCES_SHOWN = 3


class Place(BaseModel):
    domain: Domain = ""
    at: int = 0
    item: UUID | None = None
    decided: UUID | None = None
    form: Literal["", "keep_both", "merge"] = ""
    back: Literal["", "history"] = ""

    def url(self, **params: object) -> str:
        return link("review", {"domain": self.domain, "at": self.at}, **params)


@page()
def review(request: HttpRequest, actor: Actor) -> HttpResponse:
    place = read_query(request, Place)
    queue = Queue(actor.bank, place.domain)
    found = queue.position_of(place.item) if place.item else None
    place.at = max(0, min(place.at if found is None else found, len(queue) - 1))
    item = queue.at(place.at)
    form = None
    if isinstance(item, Contradiction) and place.form and item.id == place.item:
        form = _form(item, place.form) if actor.may(Permission.CURATE) else None
    return _screen(request, actor, place, queue, item, form)


@page()
def review_count(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "review/count.html", {"count": len(Queue(actor.bank))})


@page(Permission.CURATE, POSTING)
def decide(request: HttpRequest, actor: Actor, item_id: UUID) -> HttpResponse:
    place, item = read_query(request, Place), _find(actor, item_id)
    decision = request.POST.get("decision", "")
    if isinstance(item, Contradiction) and decision in FORMS:
        form = _form(item, decision, request.POST)
        if form.is_valid():
            with showing_refusals(form):
                fields = {"merged": form.cleaned_data} if decision == "merge" else form.cleaned_data
                _carry_out(request, actor, item, {"decision": decision, **fields})
                return redirect(place.url(decided=item.id))
        place = place.model_copy(update={"form": decision})
        return _screen(request, actor, place, Queue(actor.bank, place.domain), item, form)
    try:
        _carry_out(request, actor, item, {"decision": decision})
    except Conflict as stale:
        messages.warning(request, f"{stale} Your decision was not applied.")
        return redirect(place.url())
    return redirect(place.url(decided=item.id))


@page(Permission.CURATE, POSTING)
def undo(request: HttpRequest, actor: Actor, item_id: UUID) -> HttpResponse:
    place, item = read_query(request, Place), _find(actor, item_id)
    try:
        _require_seen_decision(request, item)
        (pair_decisions.undo if isinstance(item, Contradiction) else undo_memory)(actor, item.id)
    except Conflict as refusal:
        messages.warning(request, str(refusal))
        return redirect(link("review-history") if place.back else place.url())
    messages.info(request, "The decision is undone.")
    return redirect(place.url(item=item.id))


def _find(actor: Actor, item_id: UUID) -> Item:
    return _pair(actor, item_id) or Memory.of(actor.bank).find(item_id)


def _lookup(actor: Actor, item_id: UUID) -> Item | None:
    return _pair(actor, item_id) or Memory.of(actor.bank).filter(id=item_id).first()


def _pair(actor: Actor, item_id: UUID) -> Contradiction | None:
    return Contradiction.of(actor.bank).select_related("a", "b").filter(id=item_id).first()


def _version(item: Item) -> str:
    return pair_digest(item.a, item.b) if isinstance(item, Contradiction) else pair_digest(item, item)


def _require_seen_decision(request: HttpRequest, item: Item) -> None:
    standing = version_of(item)
    if standing and request.POST.get("seen_decision") not in (None, standing):
        raise Conflict(f"This was decided again after you opened the page: {announcement(item)} That stands.")


def _carry_out(request: HttpRequest, actor: Actor, item: Item, ruling: dict[str, Any]) -> None:
    is_stale = request.POST.get("seen") not in (None, _version(item))
    if is_stale and item.status != Contradiction.Status.RESOLVED:
        raise Conflict("The text was edited after you opened it: read it again.")
    if isinstance(item, Contradiction):
        pair_decisions.resolve(actor, item.id, parse(Ruling, ruling))
    elif ruling["decision"] in ("keep", "retire"):
        decide_memory(actor, item.id, keep=ruling["decision"] == "keep")
    else:
        raise Invalid("decision: Choose keep or retire.")


def _form(pair: Contradiction, decision: str, sent: QueryDict | None = None) -> forms.Form:
    a, b = pair.a, pair.b
    scope = pair_decisions.merged_scope(a, b)
    initial = {"title": a.title, "content": f"{a.content}\n\n{b.content}", **scope}
    initial |= {"context_a": a.context, "context_b": b.context}
    # A page of release 0.1.0 has no fields for a merge's condition and domain, which must not blank them.
    data = sent and {**scope, **sent.dict()}
    form = FORMS[decision](data, initial=initial)
    next(iter(form.fields.values())).widget.attrs["autofocus"] = True
    return form


def _screen(
    request: HttpRequest, actor: Actor, place: Place, queue: Queue, item: Item | None, form: forms.Form | None
) -> TemplateResponse:
    decided = _lookup(actor, place.decided) if place.decided else None
    context = {
        "place": place,
        "total": len(queue),
        "form": form,
        "announcement": decided and announcement(decided),
        "seen_decision": decided and version_of(decided),
        "back": place.at > 0 and place.url(at=place.at - 1, decided=place.decided),
        "skip": place.at + 1 < len(queue) and place.url(at=place.at + 1, decided=place.decided),
    }
    if item is None:
        return TemplateResponse(request, "review/cleared.html", context)
    is_pair = isinstance(item, Contradiction)
    memories = [item.a, item.b] if isinstance(item, Contradiction) else [item]
    context |= {
        "item": item,
        "seen": _version(item),
        "sides": [
            (
                memory,
                source_runs(memory)[:SOURCES_SHOWN],
                isinstance(item, Contradiction) and _serving(memory, item),
            )
            for memory in memories
        ],
        "here": place.url(item=item.id),
    }
    template = "review/pair.html" if is_pair else "review/single.html"
    return TemplateResponse(request, template, context, status=422 if form and form.errors else 200)


def _serving(memory: Memory, pair: Contradiction) -> str:
    """How one side of an open pair is served meanwhile, or "" if it is held back."""
    if memory.always:
        return "Served for now, as a standing rule"
    rivals = [max(each.a, each.b, key=trust) for each in disputes(pair.bank, [memory.id])]
    stronger = [rival for rival in rivals if rival != memory]
    if any(family(rival.domain) in ("", family(memory.domain)) for rival in stronger):
        return ""
    elsewhere = ", ".join(sorted({family(rival.domain) for rival in stronger}))
    return f"Served for now, except in {elsewhere}" if stronger else "Served for now"
