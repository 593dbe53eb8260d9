"""The Playground page: what a query would be served and why, and what just missed. It leaves no receipt."""

from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memories.access.actors import Actor
from memories.models import Memory, Retrieval, Trajectory
from memories.retrieve.stage import MAX_QUERY_CHARS, Answer, retrieve
from memories.rules.prompt import count_tokens
from memories.rules.ranking import Candidate
from memories.schemas.inputs import Query, parse
from memories.views.base import page
from memories.views.forms import Paragraphs, showing_refusals
from memories.views.listing import distinct, is_untouched

NEAR_MISSES, SUGGESTIONS = 8, 5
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
            query = parse(Query, {**form.cleaned_data, "preview": True})
            context |= _explained(retrieve(actor, query), query)
    else:
        latest = Trajectory.of(actor.bank).exclude(task="").order_by("-started_at")[: 4 * SUGGESTIONS]
        context["suggestions"] = list(dict.fromkeys(latest.values_list("task", "domain")))[:SUGGESTIONS]
        context["untouched"] = not context["suggestions"] and is_untouched(actor.bank)
    return TemplateResponse(request, "memories/playground.html", context, status=422 if form.errors else 200)


def _explained(answer: Answer, query: Query) -> dict[str, Any]:
    missed = sorted(answer.passed_over, key=lambda item: -item.relevance)[:NEAR_MISSES]
    tokens = count_tokens(answer.prompt)
    return {
        "answer": answer,
        "tokens": tokens,
        "served": [(item, _parts(item)) for item in answer.served],
        "missed": [(item, item.refusal or _left_out(item, answer, query, tokens)) for item in missed],
    }


def _parts(item: Candidate) -> list[Part]:
    factors, weights = asdict(item.factors), item.weights.model_dump()
    starts = accumulate((factors[name] * weights[name] for name in factors), initial=0.0)
    return [Part(name, factors[name], weights[name], at) for name, at in zip(factors, starts, strict=False)]


def _left_out(item: Candidate, answer: Answer, query: Query, spent: int) -> str:
    """Why a memory that might have been served was not."""
    if len(answer.served) < query.k or spent + item.tokens > query.max_tokens:
        return "It does not fit in the token budget."
    if item.score > min(served.score for served in answer.served):
        return "Those served are more relevant, or repeat each other less."
    return "Others scored higher."
