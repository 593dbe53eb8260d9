import random

import pytest

from memories.rules.differences import paired, paired_success
from memories.rules.intervals import student
from tests.fixtures import chat, drain
from tests.memories.privacy.support import stored
from tests.memories.views.support import href, signed_in, words
from tests.stories import checkout


def trial(number, with_memory, without, **fields):
    def attempt(won, messages, tokens):
        outcome = "success" if won else "failure"
        return {
            "outcome": outcome,
            "messages": messages,
            "usage": {"input_tokens": tokens},
            "duration_ms": 2000,
        }

    return {
        "task": f"Task {number}",
        "task_id": number,
        "with_memory": attempt(with_memory, chat("Go", ("apply_coupon", {}, "ok")), 150 + number),
        "without_memory": attempt(without, checkout(1), 100),
        **fields,
    }


def test_it_gives_the_paired_lift_the_effort_and_what_changed(agent, reader):
    trials = [trial(n, n < 18, n >= 16) for n in range(20)]
    done = reader.get(f"/evaluations/{agent.post('/evaluations', {'name': 'May', 'trials': trials})['id']}")
    assert (done["tasks"], done["with_memory"]["success_rate"], done["lift"]) == (20, 0.9, pytest.approx(0.7))
    assert 0 < done["low"] < 0.7 < done["high"] <= 1
    assert (len(done["better"]), [task["task"] for task in done["worse"]]) == (16, ["Task 18", "Task 19"])
    differences = [
        done[name]["difference"] for name in ("tool_calls", "tool_errors", "tokens", "duration_ms")
    ]
    assert differences == [-2, -1, 59.5, 0]
    assert reader.get("/stats")["trajectories"] == 0 and "coupon" not in stored()

    viewer = signed_in(agent.bank, "viewer")
    agent.add("Be brief")
    assert "70 points more often with memory" in words(overview := viewer.get("/"))
    assert "Worse with memory 2 tasks Task 18" in words(page := viewer.get(href(overview, "May")))
    assert "Tool calls 1.0 3.0 −2.0" in words(page) and "May 20 tasks" in words(viewer.get("/evaluations"))


def test_a_group_counts_as_one_task_and_a_repeat_replaces(agent):
    path = f"/evaluations/{agent.post('/evaluations', {'planned': 9})['id']}"
    assert agent.get(path)["lift"] is None
    for sent in (
        trial(0, False, True),
        *(trial(n, True, False, group="g") for n in range(5)),
        trial(5, True, True),
    ):
        agent.post(f"{path}/trials", sent)
    done = agent.get(path)
    assert (done["tasks"], done["groups"], done["planned"], done["lift"]) == (6, 2, 9, 0.5)
    assert done["low"] < 0


def test_what_was_not_told_is_not_counted_as_nothing(agent):
    bare = {arm: {"outcome": "success"} for arm in ("with_memory", "without_memory")}
    done = agent.post("/evaluations", {"trials": [trial(1, True, True) | bare]})
    assert done["tool_calls"] is done["tokens"] is done["with_memory"]["tokens"] is None


def test_trials_go_with_their_customer_their_key_or_their_evaluation(admin, agent):
    trials = [trial(1, True, False, subject_id="otto"), trial(2, True, False)]
    first, second = (agent.post("/evaluations", {"trials": trials}) for _ in range(2))
    assert admin.post("/erasures", {"subject_id": "otto"})["trials"] == 2
    admin.delete(f"/evaluations/{first['id']}")
    assert [(item["id"], item["tasks"]) for item in admin.get("/evaluations")["items"]] == [(second["id"], 1)]
    admin.post(f"/keys/{agent.key.id}/withdraw")
    assert admin.get("/evaluations")["count"] == 0


@pytest.mark.parametrize(("tasks", "better", "worse"), [(10, 0.3, 0.1), (30, 0.05, 0.05), (80, 0.5, 0.02)])
def test_the_interval_holds_the_true_lift_nineteen_times_in_twenty(tasks, better, worse):
    chance, weights = random.Random(0), (better, worse, 1 - better - worse)
    drawn = (paired_success(chance.choices([(1, 0), (0, 1), (1, 1)], weights, k=tasks)) for _ in range(1000))
    assert sum(found.low <= better - worse <= found.high for found in drawn) >= 940


def test_small_samples_get_students_interval():
    assert [round(student(freedom), 2) for freedom in (1, 4, 9, 29)] == [12.71, 2.77, 2.26, 2.05]
    assert paired([(3, 1), (5, 1)]).low == pytest.approx(3 - 12.706)


def test_the_holdout_reports_effort_too(admin):
    admin.patch("/bank", {"holdout_rate": 0.5})
    for number in range(60):
        receipt = admin.retrieve("Apply my coupon", task_id=number)
        messages = checkout(1) if receipt["holdout"] else chat("Go", ("apply_coupon", {}, "ok"))
        usage = {"input_tokens": 100 * len(messages), "output_tokens": number % 2 * number or None}
        sent = {"messages": messages, "outcome": "success", "usage": usage, "retrieval_ids": [receipt["id"]]}
        admin.post("/trajectories", sent)
    drain()
    lift = admin.get("/analytics/lift")
    assert (lift["tool_calls"]["difference"], lift["tool_errors"]["difference"], lift["duration_ms"]) == (
        -2,
        -1,
        None,
    )
    assert -450 < lift["tokens"]["low"] < lift["tokens"]["high"] < -350
    assert "Tool errors 0.00 1.00 −1.00" in words(signed_in(admin.bank, "viewer").get("/"))
