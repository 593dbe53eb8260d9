"""Key expiry and `redact_fields`, at each way in."""

import io
import json
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from memories.access.keys import authenticate
from memories.models import ApiKey
from reasoningbank.mcp.tools import TOOLS
from tests.fixtures import chat
from tests.memories.formats.traces import refund, request, root, span, tool
from tests.memories.ingest.test_spans import send, wait
from tests.memories.privacy.support import found, stored
from tests.memories.views.support import words

SAID = json.dumps({"address": "7 Marzipan Road", "colour": "vermilion"})
MESSAGES = chat(f"Ship to {SAID}", ("ship", json.loads(SAID), SAID), reply=SAID)
SPANS = [*refund()[:-1], span(7, tool("ship", SAID, address="7 Marzipan Road")), root(feedback=SAID)]


def test_a_key_made_on_the_page_works_until_its_day(owner):
    token = owner.post("/settings/keys", {"name": "ci", "role": "agent", "days": 7}).context["token"]
    client = Client(headers={"Authorization": f"Bearer {token}"})
    ApiKey.objects.update(expires_at=F("expires_at") - timedelta(days=6, hours=23))
    assert client.get("/api/v1/stats").status_code == 200
    ApiKey.objects.update(expires_at=F("expires_at") - timedelta(hours=1))
    for response in (client.get("/api/v1/stats"), client.post("/v1/traces", {}, "application/json")):
        assert (response.status_code, b"expired" in response.content) == (401, True)
    assert "Expired" in words(owner.get("/settings/keys"))


def upload(api, name, text):
    file = io.BytesIO(text.encode())
    file.name = name
    assert api.client.post("/api/v1/imports", {"file": file}).status_code == 200


def by_mcp(api):
    actor = authenticate(f"Bearer {api.token}")
    for name, arguments in {
        "recall": {"query": SAID},
        "add_lesson": {"title": "Ship it", "content": SAID},
        "report_run": {"messages": MESSAGES, "external_id": "one"},
        "report_outcome": {"external_id": "one", "outcome": "failure", "feedback": SAID},
        "checkpoint": {"session_id": "s", "quality_score": 99, "summary": SAID},
    }.items():
        TOOLS[name].run(actor, TOOLS[name].takes(**arguments))


WAYS = {
    "otlp": lambda api: send(api, SPANS),
    "mcp": by_mcp,
    "imported run": lambda api: upload(api, "run.json", json.dumps({"messages": MESSAGES, "feedback": SAID})),
    "imported trace": lambda api: upload(api, "trace.json", json.dumps(request(SPANS))),
    "imported memory": lambda api: upload(api, "memories.jsonl", json.dumps({"title": "T", "content": SAID})),
}


@pytest.mark.parametrize("way", WAYS)
def test_named_fields_are_never_stored(admin, way):
    admin.patch("/bank", {"redact_fields": ["address"]})
    WAYS[way](admin)
    assert found(["marzipan", "vermilion"], stored()) == ["vermilion"]
    wait(seconds=3)
    assert found(["marzipan", "vermilion"], stored()) == ["vermilion"]
