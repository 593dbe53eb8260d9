import pytest

from tests.fixtures import chat
from tests.stories import ERROR, checkout

REFUND, BAGGAGE = "Check that the boots are unworn before a refund", "Weigh the baggage before adding a bag"


@pytest.fixture
def stocked(admin):
    admin.add("Be brief", always=True)
    admin.record(chat("Refund my boots", ("get_order", {}, "ok")), outcome="success")
    return {title: admin.add(title) for title in (REFUND, BAGGAGE)}


def test_a_prompt_that_is_rebuilt_each_turn_gets_the_same_again_and_is_credited_once(agent, stocked):
    turns = [agent.retrieve("Refund my boots", external_id="c", repeat=True) for _ in range(3)]
    assert (
        len({turn["prompt"] for turn in turns}) == 1
        and len(turns[0]["memories"]) == 2
        and turns[0]["examples"]
    )
    assert agent.retrieve("Refund my boots", external_id="c")["prompt"] == ""
    agent.record(chat("Refund my boots"), external_id="c", outcome="success")
    for shown in (stocked[REFUND], turns[0]["examples"][0]):
        assert agent.memory(shown)["usage_count"] == 1


def test_a_later_turn_keeps_what_was_shown_and_adds_what_it_needs(admin, stocked):
    first = admin.retrieve("Refund my boots", external_id="c", repeat=True, k=1)
    second = admin.retrieve("Add a bag to my baggage", external_id="c", repeat=True, k=1)
    assert [memory["title"] for memory in second["memories"]] == ["Be brief", REFUND, BAGGAGE]
    assert second["examples"][0]["id"] == first["examples"][0]["id"]
    admin.post(f"/memories/{stocked[REFUND]['id']}/retire")
    assert admin.titles("Thanks!", external_id="c", repeat=True) == ["Be brief", BAGGAGE]


def test_what_only_the_tasks_own_runs_taught_can_be_left_out(agent):
    def served():
        return agent.titles(ERROR, trigger="error", task_id="t1", exclude_own_task=True)

    for order in (1, 2):
        agent.record(checkout(order), task_id="t1", outcome="success")
    assert agent.titles(ERROR, trigger="error", task_id="t1") and not served()
    agent.record(checkout(3), task_id="t2", outcome="success")
    assert served()
    refusal = agent.post("/retrieve", {"query": ERROR, "exclude_own_task": True}, expect=422)
    assert "needs a task_id" in refusal["detail"]
