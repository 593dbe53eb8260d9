import pytest

from memories.models import Outcome
from tests.fixtures import drain
from tests.stories import uneventful

LESSON = "Run the migrations before the tests"


@pytest.fixture
def memory(agent):
    return agent.add(LESSON)


def test_a_run_credits_the_memories_of_its_receipts_once(agent, memory):
    receipts = [agent.retrieve(LESSON)["id"] for _ in range(2)]
    for _ in range(3):
        agent.record(uneventful(), external_id="r1", retrieval_ids=receipts, outcome="success")
        agent.post(f"/retrievals/{receipts[0]}/outcome", {"outcome": "success"})
        agent.post("/verdicts", {"external_id": "r1", "outcome": "success"})
        agent.post(f"/memories/{memory['id']}/outcomes", {"outcome": "success", "external_id": "r1"})
    after = agent.memory(memory)
    assert (after["usage_count"], after["confidence"]) == (1, pytest.approx(0.5 + 0.5 / 3))


def test_being_retrieved_earns_nothing(agent, memory):
    agent.record(uneventful(), retrieval_ids=[agent.retrieve(LESSON)["id"]])
    assert (agent.memory(memory)["usage_count"], agent.memory(memory)["confidence"]) == (0, 0.5)


def test_a_receipt_belongs_to_one_run(agent, memory):
    body = {"log": "done", "retrieval_ids": [agent.retrieve(LESSON)["id"]]}
    agent.post("/trajectories", body, expect=202)
    agent.post("/trajectories", body, expect=409)
    assert agent.get("/trajectories")["count"] == 1


def test_an_outcome_on_a_bare_receipt_becomes_its_runs_verdict(agent, memory):
    receipt = agent.retrieve(LESSON)["id"]
    agent.post(f"/retrievals/{receipt}/outcome", {"outcome": "failure"})
    assert agent.memory(memory)["effectiveness"]["failures"] == 1
    run = agent.record(uneventful(), retrieval_ids=[receipt])
    assert (run["verdict"]["outcome"], run["verdict"]["source"]) == ("failure", "reported")
    assert agent.memory(memory)["usage_count"] == 1


def test_a_conversations_receipts_join_its_run_and_a_late_verdict_credits_them(agent, memory):
    receipt = agent.retrieve(LESSON, external_id="ticket-9")["id"]
    run = agent.record(uneventful(), external_id="ticket-9")
    assert run["retrieval_ids"] == [receipt]
    agent.post("/verdicts", {"external_id": "ticket-9", "outcome": "success"}, expect=200)
    assert agent.memory(memory)["effectiveness"]["successes"] == 1


def test_a_verdict_waits_for_its_run(agent, memory):
    agent.post("/verdicts", {"external_id": "ticket-9", "outcome": "failure", "feedback": "Late"}, expect=202)
    agent.retrieve(LESSON, external_id="ticket-9")
    run = agent.record(uneventful(), external_id="ticket-9")
    assert (run["verdict"]["outcome"], run["feedback"]) == ("failure", "Late")
    assert agent.memory(memory)["effectiveness"]["failures"] == 1


def test_a_person_outranks_a_later_report(admin, agent, memory):
    run = agent.record(uneventful(), retrieval_ids=[agent.retrieve(LESSON)["id"]], outcome="success")
    admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": "failure"})
    verdict = agent.put(f"/trajectories/{run['id']}/verdict", {"outcome": "success"})["verdict"]
    drain()
    assert (verdict["outcome"], verdict["source"]) == ("failure", "human")
    assert list(Outcome.objects.values_list("success", flat=True)) == [False]


def test_deleting_a_run_takes_back_its_credit(admin, memory):
    run = admin.record(uneventful(), retrieval_ids=[admin.retrieve(LESSON)["id"]], outcome="success")
    admin.delete(f"/trajectories/{run['id']}", expect=204)
    assert (admin.memory(memory)["usage_count"], admin.memory(memory)["confidence"]) == (0, 0.5)


def test_outcomes_change_the_order_of_equal_lessons(agent):
    pair = [agent.add(LESSON, f"{LESSON}, way {way}.") for way in (1, 2)]
    leader, trailer = agent.retrieve(LESSON)["memories"]
    for memory in pair * 10:
        outcome = "success" if memory["id"] == trailer["id"] else "failure"
        agent.post(f"/memories/{memory['id']}/outcomes", {"outcome": outcome})
    assert [memory["id"] for memory in agent.retrieve(LESSON)["memories"]] == [trailer["id"], leader["id"]]
