import pytest

from tests.fixtures import chat, drain
from tests.stories import stuck

TASK = "Publish the spring catalogue"
CAREFUL = chat(TASK, ("validate_catalogue", {}, "valid"), ("publish_catalogue", {}, "published"))
HASTY = chat(TASK, ("force_unlock", {}, "unlocked"), ("publish_catalogue", {}, "published"))


def run_group(api, rollouts, **options):
    group = api.post("/matts", {"task": TASK, "domain": "shop", **options}, expect=201)
    runs = [
        api.post("/trajectories", {"messages": messages, "outcome": outcome, "matts_id": group["id"], **more})
        for messages, outcome, more in rollouts
    ]
    api.post(f"/matts/{group['id']}/finish")
    drain()
    return api.get(f"/matts/{group['id']}"), runs


def consensus(api):
    return api.get("/memories", tag="consensus", status="active")["items"]


def test_sizes_default_by_mode(agent):
    assert [
        agent.post("/matts", {"task": TASK, "mode": mode})["size"] for mode in ("parallel", "sequential")
    ] == [6, 3]


def test_a_parallel_group_picks_the_best_and_learns_from_the_contrast(agent):
    detour = [*CAREFUL, {"role": "assistant", "content": "Let me think again."}]
    rollouts = [(HASTY, "failure"), (detour, "success"), (CAREFUL, "success"), (HASTY, "failure")]
    group, runs = run_group(
        agent, [(*rollout, {"duration_ms": 100 * n}) for n, rollout in enumerate(rollouts)]
    )
    assert (group["status"], group["best_trajectory_id"]) == ("done", runs[2]["id"])
    assert (group["success_rate"], group["avg_duration_ms"]) == (0.5, 150)
    assert set(agent.titles(TASK, domain="shop")) == {
        "Successful attempts use validate_catalogue → publish_catalogue",
        "Do not skip validate_catalogue",
        "Avoid force_unlock",
    }
    [agreed] = consensus(agent)
    sources = agent.get(f"/memories/{agreed['id']}/sources")["items"]
    assert {source["trajectory_id"] for source in sources} == {runs[1]["id"], runs[2]["id"]}
    assert agreed["id"] in group["memory_ids"]


@pytest.mark.parametrize(("won", "lost", "agreed"), [(1, 0, 0), (1, 1, 0), (2, 2, 1), (2, 3, 0)])
def test_consensus_needs_two_successes_and_half_of_the_rollouts(agent, won, lost, agreed):
    run_group(agent, [(CAREFUL, "success", {})] * won + [(HASTY, "failure", {})] * lost)
    assert len(consensus(agent)) == agreed


def test_rollouts_without_tools_agree_on_what_they_said(agent):
    answer = chat(TASK, reply="Prices must be given in cents, not euros. Bye.")
    run_group(agent, [(answer, "success", {})] * 2)
    assert "in cents" in consensus(agent)[0]["content"]


def test_correcting_a_rollouts_verdict_redoes_the_comparison(admin):
    group, runs = run_group(admin, [(CAREFUL, "success", {})] * 2)
    admin.put(f"/trajectories/{runs[0]['id']}/verdict", {"outcome": "failure"})
    drain()
    assert consensus(admin) == []
    assert admin.get(f"/matts/{group['id']}")["best_trajectory_id"] == runs[1]["id"]


def test_a_groups_rollouts_weigh_as_one_task(agent):
    memory = agent.add(TASK)
    receipts = [{"retrieval_ids": [agent.retrieve(TASK)["id"]]} for _ in range(4)]
    run_group(agent, [(chat(TASK), "success", receipt) for receipt in receipts])
    effectiveness = agent.memory(memory)["effectiveness"]
    assert (effectiveness["successes"], effectiveness["score"]) == (4, pytest.approx(2 / 3))


def test_in_sequence_the_last_attempts_lessons_are_served_whatever_their_rank(agent):
    group = agent.post("/matts", {"task": TASK, "mode": "sequential"})
    attempt = agent.record(stuck(1), matts_id=group["id"], outcome="failure", task="Something unrelated")
    assert attempt["memory_ids"] and agent.titles(TASK) == []
    served = agent.retrieve(TASK, matts_id=group["id"])["memories"]
    assert [memory["id"] for memory in served] == attempt["memory_ids"]


def test_another_banks_group_does_not_exist(agent, outsider):
    group = agent.post("/matts", {"task": TASK})
    outsider.post("/trajectories", {"log": "done", "matts_id": group["id"]}, expect=404)
    outsider.post("/retrieve", {"query": TASK, "matts_id": group["id"]}, expect=404)
