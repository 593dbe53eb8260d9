import json
import logging
from dataclasses import replace

import pytest
from django.test import Client

from memories.llm import BadReply
from memories.pipeline import workers
from reasoningbank.logs import JsonFormatter
from tests.fixtures import chat, drain

PRIVATE = "zanzibar"


@pytest.fixture
def logged(caplog):
    """All that was logged at any level, which must not hold the private word."""
    caplog.set_level(logging.DEBUG)
    caplog.handler.setFormatter(JsonFormatter())

    def lines():
        assert PRIVATE not in caplog.text
        return [json.loads(line) for line in caplog.text.splitlines()]

    return lines


def raising(kind):
    def fail(*arguments, **options):
        raise kind(PRIVATE) from KeyError(PRIVATE)

    return fail


def test_a_crash_shows_its_route_types_and_frames_but_no_token_or_message(db, logged, monkeypatch):
    monkeypatch.setattr("memories.views.accounts.redeem", raising(ValueError))

    Client(raise_request_exception=False).get(f"/sign-in/{PRIVATE}")

    [line] = [line for line in logged() if line["level"] == "ERROR"]
    assert line["route"] == "/sign-in/<str:token>"
    assert [error["type"] for error in line["exceptions"]] == ["builtins.ValueError", "builtins.KeyError"]
    assert any("sign_in_by_link" in frame for frame in line["exceptions"][0]["frames"])


def test_a_crash_in_the_api_shows_no_query(reader, logged, monkeypatch):
    monkeypatch.setattr("analytics.api.bank_stats", raising(ValueError))

    reader.get("/stats", agent=PRIVATE, expect=500)

    assert "/api/v1/stats" in [line.get("route") for line in logged()]


@pytest.mark.parametrize("kind", [ValueError, BadReply])
def test_a_failed_job_is_named_by_its_id(agent, logged, monkeypatch, kind):
    run = agent.post("/trajectories", {"messages": chat(f"Fly to {PRIVATE}")})
    monkeypatch.setattr(workers, "STAGES", [replace(stage, run=raising(kind)) for stage in workers.STAGES])

    drain()

    assert f"trajectory {run['id']} failed: {kind.__name__}" in [line["message"] for line in logged()]


def test_a_failed_sign_in_does_not_show_what_was_typed(client, db, logged):
    client.post("/sign-in", {"username": PRIVATE, "password": PRIVATE}, headers={"User-Agent": PRIVATE})

    assert any(line["logger"].startswith("axes") for line in logged())


def test_a_librarys_line_keeps_only_its_template_and_numbers(logged):
    library = logging.getLogger("library")

    library.info("Sent %s in %d ms", PRIVATE, 12)
    library.info("Task %(name)s raised", {"name": PRIVATE})
    library.info(f"Sent {PRIVATE}")

    messages = [line["message"] for line in logged()]
    assert messages == ["Sent [withheld] in 12 ms", "Task [withheld] raised", "[withheld]"]
