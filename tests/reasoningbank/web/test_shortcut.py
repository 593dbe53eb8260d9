"""The server answers /retrieve by a shortcut. It must be the same route as Django's."""

import json

import httpx
import pytest

from memories.models import Retrieval
from reasoningbank.web.shortcut import with_shortcut
from reasoningbank.web.threads import Threads

LESSON = "Dump the database before a migration"
JSON = "application/json"
# Django's middleware adds these for browsers' pages, and the length varies with the JSON's spacing.
UNCOMPARED = {"content-length", "x-frame-options", "referrer-policy", "cross-origin-opener-policy"}


@pytest.fixture
def shortcut(monkeypatch, settings):
    """In this thread, which has the test's transaction."""

    async def here(self, work, *arguments):
        return work(*arguments)

    monkeypatch.setattr(Threads, "run", here)

    def post(body, headers):
        sent, scope = [], {"type": "http", "method": "POST", "path": "/api/v1/retrieve", "query_string": b""}
        scope["headers"] = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        pieces = [{"body": body[:5], "more_body": True}, {"body": body[5:]}]

        async def receive():
            return pieces.pop(0)

        async def send(message):
            sent.append(message)

        with pytest.raises(StopIteration):
            with_shortcut(None)(scope, receive, send).send(None)
        return httpx.Response(sent[0]["status"], headers=sent[0]["headers"], content=sent[1]["body"])

    return post


@pytest.fixture
def both(admin, shortcut):
    """The replies of the shortcut and of Django's route to one request."""

    def post(body, token=admin.token):
        headers = {"Authorization": f"Bearer {token}", "Host": "testserver"}
        return shortcut(body, headers), admin.client.post("/api/v1/retrieve", body, JSON, headers=headers)

    admin.patch("/bank", {"weights": {"recency": 0}})
    admin.add(LESSON)
    return post


def shown(reply):
    """Its status, headers and body, without what differs from one moment to the next."""
    answer = reply.json()
    for memory in answer.get("memories", []):
        del memory["factors"]["recency"]
    headers = {name.lower(): value for name, value in reply.headers.items() if name.lower() not in UNCOMPARED}
    return reply.status_code, headers, answer | {"id": bool(answer.get("id"))}


@pytest.mark.parametrize(
    "body",
    [
        b'{"query": "%s", "preview": true}' % LESSON.encode(),
        b'{"query": "%s"}' % LESSON.encode(),
        b'{"query": "x", "k": 0}',
        b'{"query": "x", "matts_id": "00000000-0000-4000-8000-000000000000"}',
        b'{"q": 1}',
        b"{",
        b"[]",
    ],
)
@pytest.mark.parametrize("key", ["admin", "reader", "wrong"])
def test_both_ways_give_the_same_reply(admin, reader, both, body, key):
    short, long = both(body, {"admin": admin.token, "reader": reader.token, "wrong": "rb_wrong"}[key])
    assert shown(short) == shown(long)


def test_both_ways_leave_the_same_receipt(admin, both):
    admin.patch("/bank", {"holdout_rate": 0.000001})
    asked = {
        "query": LESSON,
        "domain": "ops",
        "agent": "a",
        "task_id": "t",
        "subject_id": "s",
        "trigger": "error",
    }
    replies = both(json.dumps(asked).encode())
    short, long = (Retrieval.objects.values().get(id=reply.json()["id"]) for reply in replies)
    assert short["memory_ids"] and short["arm"] and short["subject"]
    assert {name for name in short if short[name] != long[name]} == {"id", "trial", "created_at"}


def test_both_ways_refuse_a_key_past_its_limit(both, settings, services):
    settings.RATE_LIMIT = 0
    short, long = both(b'{"query": "x"}')
    assert shown(short) == shown(long) and short.status_code == 429 and short.headers["Retry-After"]
