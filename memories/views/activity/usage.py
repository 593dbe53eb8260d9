"""What the LLM has cost, and how well the judges do."""

from collections import Counter
from datetime import date, timedelta

from django.conf import settings
from django.db.models import Count, Sum
from django.db.models.functions import TruncDate
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from memories import llm
from memories.access.actors import Actor
from memories.judge.report_card import llm_judge, report_card
from memories.llm.spend import start_of_today
from memories.models import LlmCall
from memories.views.base import page
from memories.views.listing import paginate

DAYS = 30


@page()
def tokens(request: HttpRequest, actor: Actor) -> HttpResponse:
    today = start_of_today()
    calls = LlmCall.of(actor.bank).filter(created_at__gte=today - timedelta(days=DAYS - 1))
    spend = calls.values_list(TruncDate("created_at"), "purpose", "model").annotate(
        Count("id"), Sum("input_tokens"), Sum("output_tokens")
    )
    days: dict[date, Counter[str]] = {}
    purposes: dict[tuple[str, str], Counter[str]] = {}
    for day, purpose, model, count, read, written in spend:
        for tally in (days.setdefault(day, Counter()), purposes.setdefault((purpose, model), Counter())):
            tally.update(calls=count, input=read, output=written, tokens=read + written)
    context = {
        "model": settings.LLM,
        "pauses": llm.pauses(actor.bank) if llm.enabled(actor.bank) else [],
        "today": days.get(today.date(), Counter())["tokens"],
        "days": sorted(days.items(), reverse=True),
        "most": max((tally["tokens"] for tally in days.values()), default=0),
        "purposes": sorted(purposes.items(), key=lambda item: -item[1]["tokens"]),
    }
    return TemplateResponse(request, "activity/tokens.html", context)


@page()
def judges(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {"page": paginate(request, report_card(actor.bank)), "judge": llm_judge(actor.bank)}
    return TemplateResponse(request, "activity/judges.html", context)
