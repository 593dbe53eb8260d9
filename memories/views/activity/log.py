"""The audit log, in sentences."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse

from memories.access.actors import Actor
from memories.models import ApiKey, Event, Memory
from memories.views.base import page
from memories.views.listing import paginate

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
    "memory.linked": "Linked a memory ({kind})",
    "memory.reported": "Reported {outcome} with a memory",
    "contradiction.resolved": "Decided a contradiction: {decision}",
    "contradiction.undone": "Undid a decision: {decision}",
    "runs.relearned": "Queued runs again ({count})",
    "work.retried": "Queued {kind} again ({count})",
    "verdict.given": "Called a run a {outcome}",
    "verdict.withdrawn": "Took back calling a run a {outcome}",
    "verdict.kept": "Reported {outcome} for a run that had not come yet",
    "receipt.reported": "Reported {outcome} for a retrieval",
    "memory.made standing": "Made a memory a standing rule",
    "memory.made ordinary": "Made a standing rule an ordinary memory",
    "evaluation.opened": "Started an evaluation",
    "evaluation.deleted": "Deleted an evaluation",
    "matts.opened": "Opened a MaTTS group",
    "matts.finished": "Finished a MaTTS group",
    "checkpoint.reported": "Reported a checkpoint",
}


class Entry(NamedTuple):
    event: Event
    sentence: str
    detail: str
    href: str


@page()
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    topic, events = request.GET.get("topic", ""), Event.of(actor.bank)
    if topic in TOPICS:
        nouns = TOPICS[topic][1]
        events = events.filter(Q(*[("action__startswith", f"{noun}.") for noun in nouns], _connector=Q.OR))
    shown = paginate(request, events.order_by("-created_at", "id"))
    targets = [event.target_id for event in shown]
    titles = dict(Memory.everything_in(actor.bank).filter(id__in=targets).values_list("id", "title"))
    keys = {key.id: key.label.removeprefix("key ") for key in ApiKey.of(actor.bank).filter(id__in=targets)}
    context = {
        "page": shown,
        "entries": [_entry(event, titles, keys) for event in shown],
        "topic": topic if topic in TOPICS else "",
        "topics": [(name, label) for name, (label, _) in TOPICS.items()],
    }
    return TemplateResponse(request, "activity/log.html", context)


def _entry(event: Event, titles: Mapping[UUID, str], keys: Mapping[UUID, str]) -> Entry:
    noun, _, verb = event.action.partition(".")
    wording = SENTENCES.get(event.action, f"{verb.replace('_', ' ').capitalize()} a {noun}")
    sentence, target = wording.format_map(defaultdict(str, event.details)), event.target_id
    if event.action == "bank.configured":
        return Entry(event, sentence, ", ".join(_assignments(event.details)), "")
    if target and target in titles:
        return Entry(event, sentence, titles[target], reverse("memory", args=[target]))
    if target and (event.action == "verdict.given" or (noun == "run" and verb != "deleted")):
        return Entry(event, sentence, "", reverse("run", args=[target]))
    return Entry(event, sentence, keys.get(target, "") if target else "", "")


def _assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value, ensure_ascii=False)}"
