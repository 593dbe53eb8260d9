"""Every route and page that takes a change is found and called with plausible values.

Each must change something, so a new one that these values do not suit fails here until they do.
"""

import io
import re

import pytest
from django.db import connection, transaction
from django.urls import get_resolver

from memories.models import Event, Member, Status, Trajectory
from reasoningbank.api import api
from tests.fixtures import chat
from tests.memories.views.support import PASSWORD, contradict, join, plant_pattern

UNLOGGED = {
    "POST /retrieve": "Its receipt, which bears its author, is the record.",
    "POST /evaluations/{id}/trials": "The trial, which bears its author, is the record.",
    "sign-in": "It changes a session.",
    "sign-out": "It changes a session.",
    "switch-bank": "It only redirects.",
    "playground": "It only previews.",
    "bank-delete": "The log goes with the bank.",
    "demo-remove": "The log goes with the bank.",
}


@pytest.fixture
def world(admin, agent, owner):
    """Candidates for each id, and a value for each field."""
    pair, decided = contradict(admin), contradict(admin, "Always rebase", "Never rebase")
    admin.post(f"/contradictions/{decided['id']}/resolve", {"decision": "keep_a"})
    edited = admin.add("Tag releases")
    admin.patch(f"/memories/{edited['id']}", {"title": "Sign releases"})
    run, labelled, failed = (admin.record(chat(task)) for task in ("Ship it", "Label it", "Break it"))
    owner.post(f"/trajectories/{labelled['id']}/label", {"outcome": "success"})
    Trajectory.objects.filter(id=failed["id"]).update(status=Status.FAILED)
    member = Member.objects.get(user=join(admin.bank, "viewer", "vic"))
    member.user.set_unusable_password()
    member.user.save()
    rows = [pair["a"], decided["b"], edited, run, labelled, pair, decided]
    rows += [
        admin.retrieve("Ship it"),
        admin.post("/matts", {"task": "Ship it"}),
        admin.post("/evaluations", {}),
    ]
    lesson = {"title": "Write it down", "content": "In the log."}
    values = {
        **lesson,
        **{"items": [lesson], "messages": chat("Go"), "task": "Go", "outcome": "failure", "revision": 1},
        **{"external_id": "x", "subject_id": "ann", "session_id": "s", "quality_score": 5, "summary": "Fine"},
        **{"target_id": pair["b"]["id"], "decision": "keep_a", "action": "retire", "selected": edited["id"]},
        **{
            "name": "newcomer",
            "account": "new",
            "role": "admin",
            "prefix": agent.key.prefix,
            "format": "csv",
        },
        **{"old_password": PASSWORD, "new_password1": "another one", "new_password2": "another one"},
        "seen": re.search(r'name="seen" value="([^"]*)"', owner.get("/review").text)[1],
    }
    variants = [
        {"kind": "strategy"},
        {"kind": "uses"},
        {"kind": "runs"},
        {"name": "newcomer2", "role": "viewer"},
    ]
    variants += [{"section": "holdout", "holdout_rate": 5}, {"section": "approval", "require_approval": True}]
    others = (agent.key.id, member.id, plant_pattern(admin.bank, run))
    return [*(row["id"] for row in rows), *others], [values | more for more in variants]


def upload():
    file = io.BytesIO(b'{"title": "From a file", "content": "Imported."}')
    file.name = "memories.jsonl"
    return {"file": file}


def authors_of_first_change(send, path, world):
    """Who the log credits with the first call that changes anything. None if no call does."""
    ids, bodies = world
    known, writes = list(Event.objects.values_list("id", flat=True)), []

    def watch(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if (
            re.search(r'(INSERT INTO|UPDATE|DELETE FROM) "?(memories|auth)_', sql)
            and context["cursor"].rowcount
        ):
            writes.append(sql)
        return result

    for address in dict.fromkeys(re.sub(r"\{\w+\}|<.*?>", str(row_id), path) for row_id in ids):
        for body in bodies:
            writes.clear()
            with transaction.atomic(), connection.execute_wrapper(watch):
                status = send(address, body).status_code
                authors = set(Event.objects.exclude(id__in=known).values_list("author", flat=True))
                transaction.set_rollback(True)
            if (writes or authors) and status < 400:
                return authors
            if status in (404, 405, 409):
                break
    return None


def test_every_route_logs_its_change_under_the_key(admin, world):
    schema = api.get_openapi_schema()

    def sender(method, operation):
        content = operation.get("requestBody", {}).get("content", {})
        name = content.get("application/json", {}).get("schema", {}).get("$ref", "").rpartition("/")[2]
        fields = schema["components"]["schemas"].get(name, {}).get("properties", {})
        if "multipart/form-data" in content:
            return lambda path, body: admin.client.post(path, upload())
        call = getattr(admin.client, method)
        return lambda path, body: call(path, {n: body[n] for n in body if n in fields}, "application/json")

    authors = {
        name: authors_of_first_change(sender(method, operation), path, world)
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
        if method != "get" and (name := f"{method.upper()} {path.removeprefix('/api/v1')}") not in UNLOGGED
    }
    assert len(authors) > 20
    assert {name: found for name, found in authors.items() if admin.key.label not in (found or ())} == {}


def pages(patterns):
    for route in patterns:
        if not hasattr(route, "url_patterns"):
            yield route
        elif not str(route.pattern):
            yield from pages(route.url_patterns)


def test_every_page_logs_its_change_under_the_person(owner, world):
    def send(path, body):
        return owner.post(path, body | upload())

    def takes_posts(route):
        allowed = owner.options("/" + re.sub(r"<.*?>", world[0][0], str(route.pattern))).get("Allow", "")
        return "POST" in allowed and route.callback.__module__.startswith(("memories.views", "analytics"))

    changing = [r for r in pages(get_resolver().url_patterns) if r.name not in UNLOGGED and takes_posts(r)]
    # Setting a password renews the session, which a rollback would then end.
    changing.sort(key=lambda route: route.name == "password")
    authors = {route.name: authors_of_first_change(send, f"/{route.pattern}", world) for route in changing}
    assert len(authors) > 20
    assert {name: found for name, found in authors.items() if "olga" not in (found or ())} == {}


def test_a_new_bank_is_logged_under_whoever_made_it(owner):
    owner.post("/settings/banks", {"name": "second"})
    assert set(Event.objects.filter(bank__name="second").values_list("author", flat=True)) == {"olga"}


def test_admins_read_and_filter_their_own_log(admin, agent, outsider):
    memory = agent.add("Tag releases")
    outsider.add("Tag releases")
    [event] = admin.get("/events", action="memory.created")["items"]
    assert (event["author"], event["target_id"]) == (agent.key.label, memory["id"])
    assert admin.get("/events", key_id=agent.key.id)["items"] == [event]
    assert admin.get("/events", until="2001-01-01")["count"] == 0
    agent.get("/events", expect=403)
