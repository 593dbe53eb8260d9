import io
import random

import pytest

from benchmarks.lift import coverage
from memories.access.actors import Actor
from memories.privacy.withdrawal import withdraw_key
from memories.transfer.importing import import_file
from memories.transfer.whole_bank import export_lines
from tests.stories import checkout, uneventful

LESSON = "Run the migrations before the tests"


@pytest.fixture
def memory(admin):
    admin.patch("/bank", {"holdout_rate": 0.5})
    return admin.add(LESSON)


def play(api, tasks, outcome_of, **fields):
    for task in tasks:
        receipt = api.retrieve(LESSON, task_id=f"t{task}", **fields)
        api.post(f"/retrievals/{receipt['id']}/outcome", {"outcome": outcome_of(receipt)})


def arms(api):
    return [api.retrieve(LESSON, task_id=f"t{task}")["holdout"] for task in range(40)]


def test_a_task_keeps_its_arm_until_the_rate_changes(admin, memory):
    first = arms(admin)
    assert arms(admin) == first and 0 < sum(first) < 40
    admin.patch("/bank", {"require_approval": True, "holdout_rate": 0.5})
    assert arms(admin) == first
    admin.patch("/bank", {"holdout_rate": 0.51})
    assert arms(admin) != first


def test_previews_and_tasks_without_an_id_are_never_held_out(admin, memory):
    admin.patch("/bank", {"holdout_rate": 1})
    assert admin.titles(LESSON) == admin.titles(LESSON, task_id="t", preview=True) == [LESSON]


def test_a_held_out_receipt_shows_and_credits_nothing(admin, memory):
    admin.patch("/bank", {"holdout_rate": 1})
    receipt = admin.retrieve(LESSON, task_id="t")
    assert (receipt["holdout"], receipt["prompt"], receipt["memories"]) == (True, "", [])
    admin.record(uneventful(), retrieval_ids=[receipt["id"]], outcome="success")
    assert admin.memory(memory)["usage_count"] == 0
    assert admin.get("/analytics/lift")["holdout"] == {"tasks": 1, "success_rate": 1, "aborted": 0}


def test_a_harmful_memory_shows_negative_lift_until_a_new_experiment(admin, memory):
    play(admin, range(80), lambda receipt: "failure" if receipt["memories"] else "success", domain="ci")
    lift = admin.get("/analytics/lift")
    assert (lift["status"], lift["lift"], lift["tasks_needed"]) == ("ok", -1, 0)
    assert lift["high"] < 0 and [row["domain"] for row in lift["domains"]] == ["ci"]
    assert admin.get("/analytics/lift", domain="web")["status"] == "not_enough_data"
    admin.patch("/bank", {"holdout_rate": 0})
    assert admin.get("/analytics/lift")["lift"] == -1
    admin.patch("/bank", {"holdout_rate": 0.2})
    assert admin.get("/analytics/lift")["status"] == "not_enough_data"


def test_a_task_is_one_mean_and_a_run_counts_once_however_often_it_retrieves(admin):
    admin.patch("/bank", {"holdout_rate": 1})
    for run, (retrievals, outcome) in enumerate([(3, "success"), (1, "failure")]):
        for _ in range(retrievals):
            admin.retrieve(LESSON, task_id="t", external_id=f"r{run}")
        admin.record(uneventful(), external_id=f"r{run}", outcome=outcome)
    lift = admin.get("/analytics/lift")
    assert (lift["holdout"], lift["lift"]) == ({"tasks": 1, "success_rate": 0.5, "aborted": 0}, None)
    assert lift["tasks_needed"] > 100


@pytest.mark.parametrize("effect", [0.8, 0, -0.8])
def test_the_interval_covers_the_truth_about_95_times_in_100(effect):
    assert 0.93 <= coverage(effect, simulations=2000)[1] <= 0.97


def test_recurring_errors_show_their_share_over_time_and_their_lesson(agent):
    for day, messages in enumerate([checkout(1), checkout(2, recovers=False), uneventful(), uneventful()], 1):
        agent.record(messages, domain="shop", started_at=f"2026-03-0{day}T00:00")
    [error] = agent.get("/analytics/errors", domain="shop")["items"]
    assert (error["tool"], error["runs"], error["share"], error["calls_to_recover"]) == (
        "apply_coupon",
        2,
        0.5,
        2,
    )
    assert [stretch["share"] for stretch in error["over_time"]] == [1, 0]
    assert "list_coupons" in error["lesson"]["content"]


def test_the_longest_names_still_count_in_lift(admin, memory):
    chance = random.Random(0)
    task_id, agent, domain = (
        "".join(chr(chance.randrange(0x20000, 0x2A000)) for _ in range(length)) for length in (300, 300, 200)
    )
    names = {"task_id": task_id, "agent": agent, "domain": domain}
    receipt = admin.retrieve(LESSON, **names)
    admin.record(uneventful(), retrieval_ids=[receipt["id"]], outcome="success", **names)
    lift = admin.get("/analytics/lift")
    assert lift["with_memory"]["tasks"] + lift["holdout"]["tasks"] == 1


def test_the_lift_of_a_whole_experiment_follows_every_change_to_its_receipts(admin, agent, outsider):
    def held_out(api=admin):
        """A date makes the server count the receipts themselves."""
        stored, counted = (
            api.get("/analytics/lift", **query) for query in ({}, {"since": "2000-01-01T00:00"})
        )
        assert stored == counted
        return stored["holdout"]["tasks"], stored["holdout"]["success_rate"]

    def run(api, task, outcome, **fields):
        receipt = api.retrieve(LESSON, task_id=task, **fields)["id"]
        return api.record(uneventful(), retrieval_ids=[receipt], outcome=outcome, **fields)

    admin.patch("/bank", {"holdout_rate": 1})
    first = run(admin, "a", "success")
    run(agent, "a", "failure")
    run(admin, "b", "failure", subject_id="customer")
    play(agent, ["c"], lambda _: "success")
    assert held_out() == (3, 0.5)
    list(import_file(Actor.operator(outsider.bank), "f", io.BytesIO(b"".join(export_lines(admin.bank)))))
    assert held_out(outsider) == (3, 0.5)
    admin.post("/erasures", {"subject_id": "customer"})
    assert held_out() == (2, 0.75)
    withdraw_key(Actor.operator(admin.bank), agent.key.id)
    assert held_out() == (1, 1)
    admin.put(f"/trajectories/{first['id']}/verdict", {"outcome": "failure"})
    assert held_out() == (1, 0)
    admin.delete(f"/trajectories/{first['id']}")
    assert held_out() == (0, None)
