import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memories.access.actors import Actor
from memories.access.keys import create_key
from memories.models import Consolidation, LlmCall, Matts
from tests.fixtures import chat
from tests.memories.views.support import contradict, plant_pattern, words

HOSTILE = '"><img src=x onerror=alert(1)>'
QUERIES = {
    "/": 42,
    "/?figure=memories": 44,
    "/?figure=retrievals&period=all": 38,
    "/domains": 22,
    "/memories": 9,
    "/memories/{memory}": 18,
    "/memories/{memory}/edit": 7,
    "/memories/{memory}/history": 9,
    "/memories/{memory}/uses": 9,
    "/memories/{memory}/sources": 9,
    "/playground": 8,
    "/playground?query=Always+rebase": 9,
    "/memories?kind=example": 9,
    "/memories/{example}": 17,
    "/evaluations/{evaluation}": 8,
    "/errors": 15,
    "/failures": 19,
    "/failures/{pattern}": 22,
    "/tasks?show=flaky": 15,
    "/agents?by=model&a=one&b=other": 17,
    "/trajectories?q=other&sort=-errors": 14,
    "/trajectories/{failed}/compare": 8,
    "/trajectories/{run}/label": 11,
    "/retrievals": 9,
    "/trajectories": 13,
    "/trajectories/{run}": 15,
    "/review": 17,
    "/review/history": 7,
    "/connect": 8,
    "/activity": 26,
    "/activity/consolidations": 8,
    "/activity/matts": 9,
    "/activity/checkpoints": 9,
    "/activity/tokens": 7,
    "/activity/judges": 7,
    "/activity/log": 17,
    "/settings": 6,
    "/settings/members": 9,
    "/settings/keys": 8,
    "/settings/learning": 6,
    "/settings/data": 6,
    "/settings/banks": 6,
}
WITHOUT_AGENTS_TEXT = {
    "/activity/consolidations",
    "/activity/judges",
    "/review/history",
    "/settings/members",
    "/settings",
    "/settings/learning",
    "/settings/banks",
}


def fill(api, text):
    """A pair in dispute, and a run that received one of them."""
    pair = contradict(api, f"Always rebase {text}", f"Never rebase {text}")
    receipt = api.retrieve(f"Always rebase {text}")
    calls = [(text, {text: text}, f"Error: {text}"), (text, {text: "other"}, text)]
    fields = {"domain": text, "agent": text, "feedback": text, "retrieval_ids": [receipt["id"]]}
    run = api.record(chat(text, *calls, reply=text), outcome="success", **fields)
    fill_activity(api, text)
    failed, pattern = fill_failures(api, text)
    arms = {"with_memory": {"outcome": "success"}, "without_memory": {"outcome": "failure"}}
    evaluation = api.post("/evaluations", {"name": text, "trials": [{"task": text, "task_id": text, **arms}]})
    rows = {"memory": pair["a"]["id"], "run": run["id"], "example": run["example_id"]}
    return rows | {"evaluation": evaluation["id"], "failed": failed, "pattern": pattern}


def fill_failures(api, text):
    """A failed twin of the run in `fill`, and a pattern that it shows."""
    calls = [(text, {text: text}, f"Error: {text}"), (text, {text: text}, text)]
    fields = dict.fromkeys(("domain", "agent", "model", "version"), text)
    run = api.record(chat(text, *calls), outcome="failure", refs=[text], **fields)
    return run["id"], plant_pattern(api.bank, run, text)


def fill_activity(api, text):
    group = api.post("/matts", {"task": text})
    api.post("/checkpoints", {"session_id": text, "quality_score": 50, "summary": text})
    api.patch("/bank", {"redact_fields": [f"{text} field"]})
    create_key(Actor.operator(api.bank), role="read", name=text)
    Matts.objects.filter(id=group["id"]).update(status="failed", error=text)
    Consolidation.objects.create(bank=api.bank, trigger="daily", status="done")
    LlmCall.objects.create(bank=api.bank, purpose="judge", model=text)


def query_counts(client, ids):
    counts = {}
    for path in QUERIES:
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path.format(**ids)).status_code == 200
        counts[path] = len(queries)
    return counts


def test_query_counts_are_pinned_and_do_not_grow_with_rows(owner, admin):
    ids = fill(admin, "first")
    assert query_counts(owner, ids) == QUERIES
    for text in ("second", "third"):
        fill(admin, text)
    assert query_counts(owner, ids) == QUERIES


def test_agents_text_stays_text_and_nothing_is_inline(owner, admin):
    ids = fill(admin, HOSTILE)
    for path in QUERIES:
        response = owner.get(path.format(**ids))
        assert HOSTILE in words(response) or path in WITHOUT_AGENTS_TEXT, path
        assert "<img src=x" not in response.text
        assert not re.search(r" style=|<style|<script(?![^>]* src=)", response.text)
        assert "default-src 'none'" in response["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("/", "Connect your first agent"),
        ("/domains", "No agent has connected yet"),
        ("/memories", "No agent has connected yet"),
        ("/memories?q=x%00y", "Nothing matches these filters"),
        ("/trajectories", "No runs yet"),
        ("/memories?kind=example", "No agent has connected yet"),
        *((path, "No agent has connected yet") for path in ("/failures", "/tasks", "/agents", "/errors")),
        ("/evaluations", "No evaluation yet"),
        ("/review", "The queue is clear"),
        ("/activity", "All caught up"),
        ("/activity/consolidations", "No consolidation has run yet"),
        ("/activity/matts", "No MaTTS groups yet"),
        ("/activity/checkpoints", "No checkpoints yet"),
        ("/activity/tokens", "This server has no LLM"),
        ("/activity/judges", "Nothing to grade yet"),
    ],
)
def test_an_empty_page_says_why(viewer, path, says):
    assert says in words(viewer.get(path))


def test_opening_the_address_of_a_form_explains_itself(owner):
    response = owner.get("/settings/data/export")
    assert (response.status_code, response["Allow"]) == (405, "POST")
    assert "Nothing was changed" in words(response)
