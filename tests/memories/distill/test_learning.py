"""What runs teach without an LLM, and taking it back."""

import pytest

from memories.access.actors import Actor
from memories.models import Label, Memory, Trajectory
from memories.runs.management import relearn
from tests.fixtures import chat, drain
from tests.memories.ingest.test_runs import everything_stored
from tests.stories import ERROR, checkout, stuck, uneventful

FEEDBACK = "The refund must go to the original payment method, not to a gift card."


@pytest.fixture
def trusted_feedback(admin):
    admin.patch("/bank", {"review_feedback": False})


def active(api):
    return api.get("/memories", status="active")["items"]


def test_the_same_error_adds_a_source_and_changes_only_the_counts(agent):
    agent.record(checkout(1), outcome="success")
    [first] = active(agent)
    agent.record(checkout(2), outcome="failure")
    agent.record(checkout(3, recovers=False), outcome="failure")
    [later] = active(agent)
    assert (later["id"], later["content"], later["revision"]) == (first["id"], first["content"], 1)
    assert later["source_count"] == 3
    assert "2 of the 3 runs" in later["evidence"] and "1 of those succeeded" in later["evidence"]


def test_a_match_neither_revives_a_retired_lesson_nor_overwrites_an_edit(admin):
    [lesson] = admin.record(checkout(1))["memory_ids"]
    admin.patch(f"/memories/{lesson}", {"content": "Ask for another coupon."})
    admin.post(f"/memories/{lesson}/retire")
    admin.record(checkout(2))
    [memory] = admin.get("/memories")["items"]
    assert (memory["status"], memory["content"]) == ("retired", "Ask for another coupon.")


def test_a_run_that_was_shown_a_lesson_is_no_support_for_it(agent):
    agent.record(checkout(1))
    receipt = agent.retrieve(ERROR, trigger="error")
    echo = agent.record(checkout(2), retrieval_ids=[receipt["id"]], outcome="success")
    [lesson] = active(agent)
    assert (lesson["source_count"], lesson["usage_count"], echo["memory_ids"]) == (1, 1, [])


def test_a_sequence_that_recurs_in_successes_is_a_strategy_until_they_are_corrected(admin):
    calls = [("check_stock", {}, "3 left"), ("reserve_item", {}, "reserved")]
    runs = [admin.record(chat(f"Reserve item {n}", *calls), outcome="success") for n in range(3)]
    [strategy] = active(admin)
    assert "check_stock" in strategy["content"] and strategy["source_count"] == 3
    admin.put(f"/trajectories/{runs[0]['id']}/verdict", {"outcome": "failure"})
    drain()
    assert active(admin) == []


def test_an_errors_lesson_is_served_only_for_tasks_whose_runs_meet_it(agent):
    for order in range(3):
        agent.record(checkout(order), domain="shop")
        agent.record(uneventful(f"Tell me whether coupon {order} has expired"), domain="shop")
    assert agent.titles("Apply my discount coupon to order A9", domain="shop")
    assert agent.titles("Tell me whether coupon 9 has expired", domain="shop") == []


def test_a_warning_that_works_goes_on_being_served(agent):
    task = "Apply my discount coupon to order A1"
    agent.record(checkout(1))
    for _ in range(6):
        receipt = agent.retrieve(task)
        assert receipt["memories"]
        agent.record(uneventful(task), retrieval_ids=[receipt["id"]], outcome="success")


def test_a_failures_feedback_is_a_guardrail_for_as_long_as_it_is_a_failure(admin, trusted_feedback):
    run = admin.record([], task="Refund my order", outcome="failure", feedback=FEEDBACK)
    [guardrail] = active(admin)
    assert guardrail["kind"] == "guardrail" and "original payment method" in guardrail["content"]
    admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": "success"})
    drain()
    assert admin.get("/memories")["count"] == 0


def test_late_feedback_is_learned_too(agent, trusted_feedback):
    agent.record(uneventful("Refund my order"), external_id="t1")
    agent.post("/verdicts", {"external_id": "t1", "outcome": "failure", "feedback": FEEDBACK})
    drain()
    assert agent.titles("Refund my order")


def test_a_lesson_that_was_used_is_retired_not_deleted_and_can_come_back(admin, trusted_feedback):
    run = admin.record([], task="Refund my order", outcome="failure", feedback=FEEDBACK)
    [lesson] = admin.retrieve("Refund my order")["memories"]
    for outcome, status in (("success", "retired"), ("failure", "active")):
        admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": outcome})
        drain()
        assert admin.memory(lesson)["status"] == status


def test_a_users_correction_waits_for_approval(agent):
    messages = [*chat("Add lodash", ("bash", {"command": "npm install lodash"}, "added 1 package"))]
    agent.record([*messages, {"role": "user", "content": "No, we use pnpm here."}])
    [pending] = agent.get("/memories", status="pending")["items"]
    assert "pnpm" in pending["content"]


def test_one_lesson_from_two_runs_has_two_sources(agent):
    for task in ("First", "Second"):
        agent.record(uneventful(task), lessons=[{"title": "Page the results", "content": "Follow `next`."}])
    assert [(memory["origin"], memory["source_count"]) for memory in active(agent)] == [("agent", 2)]


def test_a_run_that_teaches_nothing_says_why(agent):
    assert "no steps" in agent.record([], task="Anything", outcome="success")["note"]
    assert "no tools" in agent.record(uneventful())["note"]


def test_replacing_a_run_removes_what_it_taught(agent):
    agent.record(checkout(1), external_id="r1")
    agent.record(uneventful(), external_id="r1")
    assert agent.get("/memories")["count"] == 0


def test_deleting_runs_leaves_only_names_for_the_audit_log(admin):
    admin.retrieve("a zebra coupon", external_id="r1")
    first = admin.record(checkout(1), external_id="r1", task="Find the zebra", outcome="success")
    admin.record(stuck(2))
    admin.record(stuck(3))
    admin.delete(f"/trajectories/{first['id']}")
    Label.objects.all().delete()
    assert "zebra" not in everything_stored() and "list_coupons" not in everything_stored()
    assert [memory["source_count"] for memory in active(admin)] == [2]
    for run in Trajectory.objects.all():
        admin.delete(f"/trajectories/{run.id}")
    Label.objects.all().delete()
    assert "coupon" not in everything_stored()


def test_relearning_gives_the_same_bank(admin):
    for order in range(3):
        admin.record(checkout(order), outcome="success")
    before = list(Memory.objects.order_by("id").values("id", "content", "evidence", "source_count"))
    assert relearn(Actor.operator(admin.bank), Trajectory.objects.all()) == 3
    assert admin.get("/trajectories", status="queued")["count"] == 3
    drain()
    assert list(Memory.objects.order_by("id").values("id", "content", "evidence", "source_count")) == before


def test_a_note_belongs_to_its_verdict(admin, trusted_feedback):
    praised = admin.record(
        [], task="Refund my order", outcome="success", feedback="The refund was quick and fine."
    )
    admin.put(f"/trajectories/{praised['id']}/verdict", {"outcome": "failure"})
    drain()
    run = admin.get(f"/trajectories/{praised['id']}")
    assert (run["feedback"], admin.get("/memories")["count"]) == ("", 0)
    assert run["verdicts"][0]["feedback"] == "The refund was quick and fine."


def test_feedback_that_came_without_an_outcome_serves_a_later_one(admin, trusted_feedback):
    run = admin.record([], task="Refund my order", feedback=FEEDBACK)
    admin.put(f"/trajectories/{run['id']}/verdict", {"outcome": "failure"})
    drain()
    assert admin.titles("Refund my order")


def reset_coupons(order):
    """Another way past ERROR."""
    attempt = ("apply_coupon", {"order_id": f"A{order}", "coupon_id": f"cpn_{order}1"})
    return chat(f"Use my coupon on A{order}", (*attempt, ERROR), ("sync_store", {}, "ok"), (*attempt, "ok"))


def history(api, memory_id):
    return [
        (entry["action"], entry["content"]) for entry in api.get(f"/memories/{memory_id}/history")["items"]
    ]


def test_a_commoner_fix_is_a_new_revision_and_leaves_the_history(admin):
    [lesson] = admin.record(checkout(1))["memory_ids"]
    first = history(admin, lesson)
    for order in (2, 3):
        admin.record(reset_coupons(order))
    memory = admin.get(f"/memories/{lesson}")
    assert "sync_store" in memory["content"] and memory["revision"] == 2
    assert history(admin, lesson) == [*first, ("reworded", memory["content"])]


def test_pinned_text_stays_and_loses_counts_that_are_about_another_fix(admin):
    [lesson] = admin.record(checkout(1))["memory_ids"]
    pinned = admin.patch(f"/memories/{lesson}", {"pinned": True})
    before = history(admin, lesson)
    for order in (2, 3):
        admin.record(reset_coupons(order))
    later = admin.memory(pinned)
    assert (later["content"], later["revision"], later["evidence"]) == (pinned["content"], 1, "")
    assert history(admin, lesson) == before


def test_evidence_goes_with_the_words_that_earned_it(admin):
    [lesson] = admin.record(checkout(1))["memory_ids"]
    earned = admin.patch(f"/memories/{lesson}", {"tags": ["shop"]})["evidence"]
    admin.patch(f"/memories/{lesson}", {"content": "Never look for another coupon."})
    assert "worked" in earned and "worked" not in admin.retrieve(ERROR, trigger="error")["prompt"]
    assert admin.post(f"/memories/{lesson}/revert", {"revision": 1})["evidence"] == earned
