"""A run that ended for a reason outside its task is kept and counted apart."""

import pytest

from tests.fixtures import drain
from tests.memories.views.support import signed_in, words
from tests.stories import checkout, uneventful

LESSON = "Run the migrations before the tests"


def test_it_neither_teaches_nor_credits_whatever_is_said_of_it(admin):
    memory = admin.add(LESSON)
    admin.retrieve(LESSON, external_id="r1")
    said = {"outcome": "failure", "feedback": "The parcel never left the depot."}
    lessons = [{"title": "Ship early", "content": "Ship before noon."}]
    run = admin.record(checkout(1), external_id="r1", aborted=True, lessons=lessons, **said)
    admin.post("/verdicts", {"external_id": "r1", **said})
    drain()
    run = admin.get(f"/trajectories/{run['id']}")
    assert (run["aborted"], run["verdict"], run["status"], run["memory_ids"]) == (True, None, "done", [])
    assert "aborted" in run["note"] and run["feedback"] == said["feedback"]
    assert admin.memory(memory)["usage_count"] == 0 and admin.get("/memories")["count"] == 1


def test_it_is_never_sent_to_the_llm(agent, llm):
    assert agent.record(checkout(1), aborted=True)["status"] == "done" and llm.requests == []


def test_it_is_counted_apart_in_rates_lists_and_each_arm(admin):
    admin.patch("/bank", {"holdout_rate": 0.5})
    held_out = 0
    for task in range(12):
        for _ in range(2):
            receipt = admin.retrieve(LESSON, task_id=task, external_id=task)
        held_out += receipt["holdout"]
        admin.record(uneventful(), external_id=task, aborted=True)
    admin.record(uneventful(), outcome="success")
    lift = admin.get("/analytics/lift")
    assert lift["holdout"] == {"tasks": 0, "success_rate": None, "aborted": held_out}
    assert lift["with_memory"]["aborted"] == lift["domains"][0]["with_memory"]["aborted"] == 12 - held_out
    [domain] = admin.get("/analytics/domains")["items"]
    assert [domain[name] for name in ("runs", "aborted", "unknown", "success_rate")] == [13, 12, 0, 1]
    assert admin.get("/trajectories", verdict="aborted")["count"] == 12
    assert admin.get("/trajectories", decided=False)["count"] == 0
    assert "12 aborted" in words(signed_in(admin.bank, "viewer").get("/"))


def test_sending_it_again_as_finished_or_as_aborted_redoes_its_credits(admin):
    memory = admin.add(LESSON)
    admin.retrieve(LESSON, external_id="r1")
    for aborted in (True, False, True):
        run = admin.record(checkout(1), external_id="r1", outcome="success", aborted=aborted)
        assert admin.memory(memory)["usage_count"] == len(run["memory_ids"]) == (not aborted)


@pytest.mark.parametrize(
    ("feedback", "aborted"),
    [
        ("RateLimitError: slow down", True),
        ("APIStatusError: Error code: 529 - overloaded", True),
        ("ReadTimeout: ", True),
        ("ModelHTTPError: status_code: 429, model_name: m", True),
        ("TimeoutError: the tests took too long", False),
        ("It ignored the rate limit.", False),
    ],
)
def test_an_outage_as_the_first_client_reports_it_is_aborted(agent, feedback, aborted):
    assert agent.record(uneventful(), outcome="failure", feedback=feedback)["aborted"] is aborted


def test_a_success_that_mentions_an_outage_is_a_success(agent):
    run = agent.record(uneventful(), outcome="success", feedback="RateLimitError: once, and then it went on")
    assert not run["aborted"]
