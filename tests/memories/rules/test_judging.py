import json
import random

import numpy as np
import pytest

from memories.formats.messages import read_messages
from memories.rules.judging import Example, Fit, describe, fit, fit_panel
from memories.rules.judging.regression import matrix, regress
from memories.transcript import Transcript
from tests.fixtures import chat

BROKEN = ("ship_parcel", {"parcel": 1}, "Error: the depot is closed")
SHIPPED = ("ship_parcel", {"parcel": 1}, "shipped")
POLL = ("poll_job", {"job": 1}, "pending")


def features(*calls, reply="Done."):
    return describe(read_messages(chat("Do the job", *calls, reply=reply)))


def shell(command, output):
    return "bash", {"command": command}, output


def noisy(count, *, seed=0, signal=0.0):
    """Runs of random tools. With chance `signal`, a run's last tool gives its outcome away."""
    draw, examples = random.Random(seed), []
    for number in range(count):
        success = draw.random() < 0.5
        tools = draw.sample(["pack", "weigh", "label", "wrap", "seal", "stack", "sort"], draw.randint(1, 5))
        if draw.random() < signal:
            tools.append("deliver" if success else "discard")
        examples.append(Example(features(*((tool, {}, "ok") for tool in tools)), success, f"task {number}"))
    return examples


@pytest.mark.parametrize(
    ("calls", "reply", "success", "reason"),
    [
        ([BROKEN], "Done.", False, "last tool call failed"),
        ([BROKEN, ("think", {}, "noted")], "Done.", False, "last tool call failed"),
        ([POLL] * 3, "Done.", False, "loop"),
        ([SHIPPED], "I was unable to complete the task.", False, "could not do"),
        ([SHIPPED], "Agent stopped due to iteration limit or time limit.", False, "cut off"),
        ([shell("pytest", "=== 1 failed, 7 passed in 2s ===")], "All good!", False, "failing tests"),
        ([shell("npx jest", "Tests:  2 failed, 3 passed, 5 total")], "Done.", False, "failing tests"),
        ([shell("pytest", "=== 7 passed, 1 error in 2s ===")], "Done.", False, "failing tests"),
        ([BROKEN, shell("pytest", "=== 8 passed in 2s ===")], "Done.", True, "passing tests"),
        ([shell("python -m unittest", "Ran 4 tests in 0.1s\n\nOK")], "Done.", True, "passing tests"),
    ],
)
def test_a_telling_ending_is_decided_without_labels(calls, reply, success, reason):
    opinion = Fit().judge(features(*calls, reply=reply))
    assert opinion.success is success
    assert reason in opinion.reasoning


@pytest.mark.parametrize(
    ("calls", "reply"),
    [
        ([SHIPPED], "Done, with 0 errors and nothing failed."),
        ([BROKEN, SHIPPED], "Done."),
        ([POLL] * 2, "Done."),
        ([POLL, POLL, ("poll_job", {"job": 1}, "finished")], "Done."),
        ([("get_order", {"id": 4}, "Error: order not found")], "There is no such order."),
        ([SHIPPED], "I am unable to refund this fare, as the policy forbids it."),
        ([SHIPPED], "I fixed the bug behind 'max iterations reached'."),
        ([shell("pytest", "8 passed in 2s"), ("edit", {"path": "a.py"}, "saved")], "Done."),
        ([shell("python -m unittest", "Ran 0 tests in 0.0s\n\nOK")], "Done."),
    ],
)
def test_any_other_ending_is_unknown(calls, reply):
    assert Fit().judge(features(*calls, reply=reply)).success is None


def test_an_empty_run_is_unknown():
    assert Fit().judge(describe(Transcript())).success is None


def test_features_hold_no_words_of_the_run():
    stored = json.dumps(features(("wombat", {"name": "Quentin"}, "zucchini"), reply="Farewell Quentin"))
    assert not any(word in stored.lower() for word in ("wombat", "quentin", "zucchini", "farewell"))


def test_labels_switch_off_a_rule_that_they_contradict():
    fitted = fit([Example(features(BROKEN), True, f"task {number}") for number in range(3)])
    assert fitted.judge(features(BROKEN)).success is None
    assert fitted.judge(features(POLL, POLL, POLL)).success is False


def test_the_model_decides_what_it_can_tell_and_no_more():
    fitted = fit(noisy(200, signal=0.6))
    said = [
        fitted.judge(features(("pack", {}, "ok"), (last, {}, "ok")))
        for last in ("deliver", "discard", "seal")
    ]
    assert [opinion.success for opinion in said] == [True, False, None]


@pytest.mark.parametrize("seed", range(5))
def test_there_is_no_model_where_outcomes_are_noise(seed):
    assert fit(noisy(120, seed=seed)).model is None


def test_there_is_no_model_for_what_holds_only_within_each_task():
    assert fit(noisy(20) * 10).model is None


def test_there_is_no_model_where_every_run_succeeded():
    assert fit([example._replace(success=True) for example in noisy(50)]).model is None


def test_held_out_scores_match_a_fit_without_that_task():
    examples = noisy(200, signal=0.6)
    rows, targets = matrix([e.features for e in examples]), np.array([float(e.success) for e in examples])
    tasks = [str(number // 2) for number in range(200)]
    weights, intercept, _ = regress(rows[2:], targets[2:], tasks[2:])
    assert regress(rows, targets, tasks)[2][:2] == pytest.approx(rows[:2] @ weights + intercept, abs=0.02)


def test_a_label_has_no_effect_on_the_fit_that_judges_its_run():
    examples = {str(number): example for number, example in enumerate(noisy(80, signal=1))}
    flipped = examples | {"7": examples["7"]._replace(success=not examples["7"].success)}
    before, after = fit_panel(examples), fit_panel(flipped)
    assert before.fit_for("7").model
    assert before.fit_for("7") == after.fit_for("7")
    assert before.fit_for("new") != after.fit_for("new")
