"""The server answers /retrieve by a shortcut. It must be the same route as Django's."""

import httpx
import pytest

from reasoningbank.web.shortcut import with_shortcut
from reasoningbank.web.threads import Threads

LESSON = "Dump the database before a migration"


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
        return httpx.Response(sent[0]["status"], content=sent[1]["body"])

    return post


@pytest.mark.parametrize(
    "body",
    [
        b'{"query": "%s", "preview": true}' % LESSON.encode(),
        b'{"query": "x", "k": 0}',
        b'{"q": 1}',
        b"{",
        b"[]",
    ],
)
@pytest.mark.parametrize("has_key", [True, False])
def test_both_ways_give_the_same_reply(admin, shortcut, body, has_key):
    admin.patch("/bank", {"weights": {"recency": 0}})
    admin.add(LESSON)
    headers = {"Authorization": f"Bearer {admin.token if has_key else 'rb_wrong'}", "Host": "testserver"}
    replies = (
        shortcut(body, headers),
        admin.client.post("/api/v1/retrieve", body, "application/json", headers=headers),
    )
    shown = [(reply.status_code, reply.json()) for reply in replies]
    for _, answer in shown:
        for memory in answer.get("memories", []):
            del memory["factors"]["recency"]
    assert shown[0] == shown[1]
