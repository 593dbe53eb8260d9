"""Figures do not depend on when they were computed."""

import pytest

from memories.access.actors import Actor
from memories.models import Memory, Outcome, Trajectory
from memories.runs.management import relearn
from tests.fixtures import chat, drain
from tests.harness.llm import success
from tests.stories import checkout, uneventful

LESSON = "Check the stock before promising a date"
RESERVING = [("check_stock", {}, "3 left"), ("reserve_item", {}, "reserved")]


def play(api, outcomes, *, aided=False, calls=()):
    for won in outcomes:
        receipts = [api.retrieve(LESSON)["id"]] if aided else []
        messages = chat(f"Order {Trajectory.objects.count()}", *calls)
        outcome = "success" if won else "failure"
        api.post("/trajectories", {"messages": messages, "outcome": outcome, "retrieval_ids": receipts})
    drain()


def everything():
    return list(Memory.objects.order_by("id").values()), list(Outcome.objects.order_by("id").values())


def test_relearning_and_retrying_change_nothing_after_success_has_risen(admin):
    lesson = admin.add(LESSON)
    play(admin, [1, 0, 0] * 3)
    play(admin, [1, 1, 0, 1, 0, 1, 1], aided=True, calls=RESERVING)
    play(admin, [1] * 40)
    before = everything()
    assert admin.memory(lesson)["confidence"] > 0.6 and len(before[0]) == 2
    relearn(Actor.operator(admin.bank), Trajectory.objects.all())
    drain()
    assert everything() == before
    admin.post(f"/trajectories/{Outcome.objects.first().trajectory_id}/retry")
    drain()
    assert everything() == before


def test_a_late_verdict_is_measured_against_the_runs_before_its_own(admin):
    admin.add(LESSON)
    play(admin, [0, 0])
    run = admin.record(uneventful(), retrieval_ids=[admin.retrieve(LESSON)["id"]])
    play(admin, [1] * 5)
    admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": "success"})
    assert Outcome.objects.get().baseline == 1 / 4


def test_an_llms_verdicts_are_measured_as_before_when_it_judges_anew(admin, llm):
    lesson = admin.add(LESSON)
    llm.script("judge", *[success] * 8)
    for order in range(4):
        admin.record(checkout(order), retrieval_ids=[admin.retrieve(LESSON, k=1)["id"]])
    before = admin.memory(lesson)
    relearn(Actor.operator(admin.bank), Trajectory.objects.all())
    drain()
    assert before["usage_count"] == 4
    assert admin.memory(lesson)["confidence"] == pytest.approx(before["confidence"], abs=1e-6)
