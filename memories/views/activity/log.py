"""The audit log, in sentences."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from pydantic import BaseModel

from memories.access.actors import COMMAND_LINE, Actor
from memories.access.naming import Name, names_in
from memories.models import Event
from memories.schemas.fields import Name as Text
from memories.views.base import page
from memories.views.listing import distinct, paginate, read_query

PEOPLE = "*"
TOPICS = {
    "access": ("Keys and members", ["key", "member", "password"]),
    "bank": ("Settings and exports", ["bank", "subject", "retention", "alerts"]),
    "memories": ("Memories and review", ["memory", "contradiction", "consolidation"]),
    "runs": (
        "Runs and outcomes",
        ["run", "runs", "verdict", "receipt", "matts", "checkpoint", "work", "evaluation"],
    ),
}
SENTENCES = {
    "bank.created": "Created the bank",
    "bank.configured": "Changed settings",
    "bank.exported": "Exported the bank as {format}",
    "bank.redacted": "Redacted what was stored again (rows: {rows})",
    "bank.restored": "Restored the bank from an export",
    "alerts.added": "Added an address for alerts ({service})",
    "alerts.removed": "Removed an address for alerts ({service})",
    "key.created": "Created the {role} key",
    "key.revoked": "Revoked the key",
    "key.withdrawn": "Withdrew all that was written by the key",
    "subject.erased": "Erased a customer (runs: {trajectories}, retrievals: {retrievals})",
    "retention.applied": "Let the text of old {kind} go ({count})",
    "member.granted": "Gave {user} the {role} role",
    "member.invited": "Made a sign-in link for {user}",
    "member.removed": "Removed {user}",
    "password.set": "Set their password",
    "memory.linked": "Linked two memories ({kind})",
    "memory.repeated": "Added a memory that was there already",
    "memory.tolerated": "Kept a memory that looks harmful",
    "memory.reported": "Reported {outcome} with a memory",
    "contradiction.resolved": "Decided to {decision} of",
    "contradiction.undone": "Undid the decision to {decision} of",
    "runs.relearned": "Queued runs again ({count})",
    "work.retried": "Queued {kind} again ({count})",
    "verdict.given": "Called a run a {outcome}",
    "verdict.withdrawn": "Took back calling a run a {outcome}",
    "verdict.kept": "Reported {outcome} for runs yet to come, named",
    "receipt.reported": "Reported {outcome} for a retrieval",
    "memory.made standing": "Made a memory a standing rule",
    "memory.made ordinary": "Made a standing rule an ordinary memory",
    "evaluation.opened": "Started an evaluation",
    "evaluation.deleted": "Deleted an evaluation",
    "matts.opened": "Opened a MaTTS group",
    "matts.finished": "Finished a MaTTS group",
    "checkpoint.reported": "Reported a checkpoint",
}
DECISIONS = {
    "keep_a": "keep the first",
    "keep_b": "keep the second",
    "keep_both": "keep both",
    "merge": "make one memory",
    "retire_both": "retire both",
}


class LogFilter(BaseModel):
    topic: str = ""
    author: Text = ""


class Entry(NamedTuple):
    event: Event
    sentence: str
    names: list[Name]
    detail: str


@page()
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters, events = read_query(request, LogFilter), Event.of(actor.bank)
    authors = distinct(events, "author")
    if filters.topic in TOPICS:
        nouns = TOPICS[filters.topic][1]
        events = events.filter(Q(*[("action__startswith", f"{noun}.") for noun in nouns], _connector=Q.OR))
    if filters.author == PEOPLE:
        people = User.objects.filter(username__in=authors).values_list("username", flat=True)
        events = events.filter(author__in=[COMMAND_LINE, *people])
    elif filters.author:
        events = events.filter(author=filters.author)
    shown = paginate(request, events.order_by("-created_at", "id"))
    names = names_in(actor, shown)
    context = {
        "page": shown,
        "entries": [Entry(event, _sentence(event), names[event.id], _detail(event)) for event in shown],
        "topic": filters.topic if filters.topic in TOPICS else "",
        "topics": [(name, label) for name, (label, _) in TOPICS.items()],
        "author": filters.author,
        "authors": [(PEOPLE, "People only"), *authors],
    }
    return TemplateResponse(request, "activity/log.html", context)


def _sentence(event: Event) -> str:
    noun, _, verb = event.action.partition(".")
    wording = SENTENCES.get(event.action, f"{verb.replace('_', ' ').capitalize()} a {noun}")
    details = defaultdict(str, event.details, decision=DECISIONS.get(event.details.get("decision"), ""))
    if "example_of" in details:
        wording = wording.replace("a memory", "the example of a run")
    return wording.format_map(details)


def _detail(event: Event) -> str:
    if event.action == "bank.configured":
        return ", ".join(_assignments(event.details))
    return f"Changed: {', '.join(fields)}" if (fields := event.details.get("fields")) else ""


def _assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value, ensure_ascii=False)}"
