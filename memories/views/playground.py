"""The Playground page: what a query would be served and why, and why not the rest. It leaves no receipt."""

from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

from django import forms
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memories.access.actors import Actor
from memories.models import Memory, Retrieval, Trajectory
from memories.models.full_text import matching
from memories.retrieve.explaining import Explanation, Miss
from memories.retrieve.stage import MAX_QUERY_CHARS, retrieve
from memories.rules.prompt import count_tokens
from memories.rules.ranking import Candidate
from memories.schemas.filters import unindexed
from memories.schemas.inputs import Query, parse
from memories.views.base import page
from memories.views.forms import Paragraphs, showing_refusals
from memories.views.listing import distinct, is_untouched

ASKED_ABOUT, SUGGESTIONS = 3, 5
SCOPES = {"family": "Its family", "domain": "It and those under it", "bank": "The whole bank"}
DEFAULTS = {
    name: Query.model_fields[name].default for name in ("scope", "trigger", "k", "examples", "max_tokens")
}


class TrialForm(forms.Form):
    query = Paragraphs(rows=3, label="Task or error", max_length=MAX_QUERY_CHARS)
    domain = forms.CharField(
        required=False, widget=forms.TextInput({"list": "domains", "placeholder": "Any domain"})
    )
    scope = forms.ChoiceField(choices=SCOPES)
    trigger = forms.ChoiceField(
        label="Asked",
        choices={Retrieval.Trigger.TASK: "Before a task", Retrieval.Trigger.ERROR: "On an error"},
    )
    k = forms.IntegerField(label="Lessons")
    examples = forms.IntegerField()
    max_tokens = forms.IntegerField(label="Token budget")
    why = forms.CharField(
        label="Why not this one?",
        required=False,
        max_length=300,
        widget=forms.TextInput({"placeholder": "Optional: words from any memory, or its id"}),
    )


@dataclass(frozen=True)
class Part:
    """One term of a score. `start` is its offset in the stacked bar."""

    name: str
    factor: float
    weight: float
    start: float

    @property
    def amount(self) -> float:
        return self.factor * self.weight


@page()
def playground(request: HttpRequest, actor: Actor) -> HttpResponse:
    given = DEFAULTS | {name: value for name, value in request.GET.dict().items() if value}
    form = TrialForm(given if "query" in request.GET else None, initial=given)
    context: dict[str, Any] = {"form": form, "domains": distinct(Memory.of(actor.bank), "domain")}
    if form.is_valid():
        with showing_refusals(form):
            why = form.cleaned_data.pop("why")
            query = parse(Query, {**form.cleaned_data, "preview": True})
            context |= _explained(Explanation(retrieve(actor, query), query), why)
    else:
        latest = Trajectory.of(actor.bank).exclude(task="").order_by("-started_at")[: 4 * SUGGESTIONS]
        context["suggestions"] = list(dict.fromkeys(latest.values_list("task", "domain")))[:SUGGESTIONS]
        context["untouched"] = not context["suggestions"] and is_untouched(actor.bank)
    return TemplateResponse(request, "memories/playground.html", context, status=422 if form.errors else 200)


def _explained(explanation: Explanation, why: str) -> dict[str, Any]:
    answer, memories = explanation.answer, Memory.everything_in(explanation.bank)
    asked = (
        memories.filter(matching(why)).order_by(unindexed(F("value")).desc(), "id")[:ASKED_ABOUT]
        if why
        else []
    )
    answers = [explanation.why_not(memory) or Miss(memory.id, "It is served.") for memory in asked]
    missed = explanation.near_misses()
    rows = memories.in_bulk(
        {pk for miss in (*missed, *answers) for pk in (miss.memory_id, miss.rival_id) if pk}
    )

    def shown(misses: list[Miss]) -> list[tuple[Miss, Memory, Memory | None]]:
        return [
            (miss, rows[miss.memory_id], rows.get(miss.rival_id)) for miss in misses if miss.memory_id in rows
        ]

    similar = explanation.bearings.similar_tasks
    return {
        "answer": answer,
        "tokens": count_tokens(answer.prompt),
        "floor": explanation.bearings.floor,
        "served": [(item, answer.memories[item.memory.id], _parts(item)) for item in answer.served],
        "examples": [(offer, similar[offer.stored.source_task_id]) for offer in answer.examples],
        "missed": shown(missed),
        "why": why,
        "asked_about": shown(answers),
    }


def _parts(item: Candidate) -> list[Part]:
    factors, weights = asdict(item.factors), item.weights.model_dump()
    starts = accumulate((factors[name] * weights[name] for name in factors), initial=0.0)
    return [Part(name, factors[name], weights[name], at) for name, at in zip(factors, starts, strict=False)]
